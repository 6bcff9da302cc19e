# frozen_string_literal: true

module QATool
  # Loads files from their compiled form. An entry holds the source that it was made from, and is used only
  # if the file still reads the same. A file that has none is loaded as usual, and noted for compiler.rb.
  module CompileCache
    READ = IO.method(:binread)
    WRITE = IO.method(:binwrite)
    MKDIR = Dir.method(:mkdir)
    RENAME = File.method(:rename)
    # Whether this Ruby can use the cache. Those before 3.0, and 3.3.1, have bugs in loading instruction sequences.
    SUPPORTED = RUBY_ENGINE == "ruby" && RUBY_VERSION >= "3.0" && RUBY_VERSION != "3.3.1"

    @own_coverage = false
    @folder = nil

    class << self
      # Whether qa, and not the suite, loaded Coverage.
      attr_writer :own_coverage

      def start(cache, misses)
        return unless SUPPORTED && !RubyVM::InstructionSequence.respond_to?(:load_iseq)

        @options = RubyVM::InstructionSequence.compile_option
        @folder = folder(cache)
        @misses = misses
        RubyVM::InstructionSequence.define_singleton_method(:load_iseq) { |path| CompileCache.fetch(path) }
      end

      def started?
        !@folder.nil?
      end

      # The cache's folder for this Ruby. Each entry names the build in full, so two builds may share a folder.
      def folder(cache)
        @build = "#{RUBY_DESCRIPTION} #{RubyVM::InstructionSequence.compile_option}"
        "#{cache}/#{RUBY_VERSION}-#{@build.sum}"
      end

      # The start of a file's entry: the Ruby build, the real path and the source. The compiled form and its size
      # follow.
      def header(path)
        source = READ.call(path)
        "#{@build} #{Core::REALPATH.call(path).dump} #{source.bytesize}\n".b << source
      end

      def fetch(path)
        return unless cacheable?(path)

        entry = "#{@folder}#{path}.iseq"
        binary = compiled(READ.call(entry), header(path)) if Core::EXIST.call(entry)
        return RubyVM::InstructionSequence.load_from_binary(binary) if binary

        Core::OPEN.call(@misses, "ab") { |misses| misses.write("#{path}\0") }
        nil
      rescue SystemCallError, RuntimeError
        nil
      end

      # The bytes that `write_data` kept for this variant of a file, if the file's header is still the same.
      def read_data(path, variant, header)
        compiled(READ.call(data_entry(path, variant)), variant.b + header)
      rescue SystemCallError
        nil
      end

      def write_data(path, variant, header, bytes)
        [@folder[%r{.*(?=/)}m], @folder].each { |folder| MKDIR.call(folder) unless Core::EXIST.call(folder) }
        draft = "#{@folder}/#{Core::PID.call}.draft"
        WRITE.call(draft, variant.b << header << bytes << [bytes.bytesize].pack("Q"))
        RENAME.call(draft, data_entry(path, variant))
      end

      private

      def data_entry(path, variant)
        "#{@folder}/#{path.tr("/", "%")}.#{variant.sum}.data"
      end

      # Whether a file may come from the cache. Compiled code has no coverage and gives no warnings, and a suite may be
      # checking the project for either.
      def cacheable?(path)
        return false unless path.start_with?("/") && RubyVM::InstructionSequence.compile_option == @options
        return true if path.start_with?(Project::TOOL)
        return !gems_need_coverage? if Project.installed?(path)

        !defined?(::Coverage) && !$VERBOSE && Warning.method(:warn).source_location.nil? && Project.own?(path)
      end

      # Whether the suite may want coverage of gems. Neither SimpleCov nor qa uses it.
      def gems_need_coverage?
        defined?(::Coverage) && !defined?(::SimpleCov) && !@own_coverage
      end

      def compiled(entry, header)
        size = entry.bytesize - header.bytesize - 8
        return unless size.positive? && entry.start_with?(header) && entry.byteslice(-8, 8).unpack("Q") == [size]

        entry.byteslice(header.bytesize, size)
      end
    end
  end
end
