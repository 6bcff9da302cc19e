# frozen_string_literal: true

require "fileutils"
require "json"
require "open3"
require "shellwords"

module Bench
  # A project in a scratch folder, and the arguments with which qa runs it.
  class Suite
    attr_reader :name, :folder, :framework, :arguments, :files, :size

    def self.copy(word, scratch)
      source, framework, *arguments = word.shellsplit
      abort "script/bench: #{word} names no suite; see --help" unless framework && Dir.exist?(source)

      name = File.basename(File.expand_path(source))
      FileUtils.cp_r(source, File.join(scratch, name), preserve: true)
      new(name, File.join(scratch, name), framework, arguments)
    end

    def initialize(name, folder, framework, arguments = [])
      @name = name
      @folder = folder
      @framework = framework
      @arguments = arguments
    end

    # Asks qa for the number of tests and for their files, which every runner is then given.
    def list_tests(binary)
      command = [binary, framework, "--list", "--format=json", "--archive=false", *arguments]
      listing, complaints, = Open3.capture3(*command, chdir: folder)
      tests = listing.empty? ? [] : JSON.parse(listing)
      abort "script/bench: #{name} has no tests\n#{complaints}" if tests.empty?

      @size = tests.size
      @files = tests.map { |test| test["home"] }.uniq.sort
    end

    # What the native runner is given: the tests that were named by line, or else the files.
    def targets
      by_line = arguments.grep(/:\d+\z/)
      by_line.empty? ? files : by_line
    end

    # Whether `bin/rails test` is the native runner.
    def rails_test?
      framework == "minitest" && File.file?(File.join(folder, "bin/rails"))
    end

    # The load path and required files, as Ruby's own flags.
    def ruby_flags
      given = arguments.each_cons(2).select { |flag, _| %w[-I -r].include?(flag) }.map(&:join)
      (framework == "rspec" ? [] : %w[-Ilib -Itest]) + given
    end
  end
end
