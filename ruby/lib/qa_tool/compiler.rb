# frozen_string_literal: true

# A script that qa runs beside the suite, on a core that loading leaves idle, and kills at the end. It fills
# the compile cache in its first argument with the files that are listed in its second, as the list grows.
require "fileutils"
require_relative "core"
require_relative "compile_cache"

cache, list = ARGV
folder = QATool::CompileCache.folder(cache)
compile = RUBY_DESCRIPTION.include?("+PRISM") ? :compile_file_prism : :compile_file
seen = {}
Process.setpriority(Process::PRIO_PROCESS, 0, 10)

File.open(list, "rb") do |misses|
  loop do
    path = misses.gets("\0")&.chop&.force_encoding(Encoding::UTF_8)
    next sleep(0.05) unless path
    next if seen.key?(path)

    seen[path] = true
    begin
      header = QATool::CompileCache.header(path)
      binary = RubyVM::InstructionSequence.public_send(compile, path).to_binary
      next unless header == QATool::CompileCache.header(path)

      FileUtils.mkdir_p(File.dirname("#{folder}#{path}"))
      draft = "#{folder}/#{Process.pid}.draft"
      File.binwrite(draft, header << binary << [binary.bytesize].pack("Q"))
      File.rename(draft, "#{folder}#{path}.iseq")
    rescue StandardError, ScriptError
      next # Ruby goes on compiling that file itself.
    end
  end
end
