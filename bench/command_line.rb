# frozen_string_literal: true

require "etc"
require "optparse"
require "tmpdir"
require_relative "comparison"
require_relative "generated"
require_relative "table"

module Bench
  ROOT = File.expand_path("..", __dir__)

  # Reads script/bench's arguments, and compares the runners on each suite.
  class CommandLine
    USAGE = <<~TEXT
      Usage: script/bench [options] SUITE...

      A SUITE is one that is generated (#{Generated::NAMES.join(", ")}; tiny:N has N tests),
      or a checkout as one quoted word: 'FOLDER FRAMEWORK [-I DIR] [-r FILE] [TARGET...]'. It is run in a copy.

        script/bench tiny giant skewed rails
        script/bench --peer 'test-queue:rspec=rspec-queue' '../rubocop rspec spec/rubocop/cop/lint'

    TEXT

    def initialize(arguments)
      @options = { rounds: 5, jobs: nil, squash: [], yjit: false, peers: [], only: nil, qa: nil }
      @suites = parser.parse(arguments)
      abort parser.help if @suites.empty?
    rescue OptionParser::ParseError => e
      abort "script/bench: #{e.message}"
    end

    def run
      @options[:qa] ||= build
      puts "#{RUBY_DESCRIPTION}; #{Etc.nprocessors} cores; #{@options[:rounds]} rounds"
      comparisons = @suites.map { |word| compare(word) }
      puts Table.summary(comparisons) if comparisons.size > 1
      comparisons.all?(&:complete?)
    end

    private

    def parser
      OptionParser.new(USAGE) do |parser|
        parser.on("--rounds N", Integer, "Timed rounds (5)") { |count| @options[:rounds] = count }
        parser.on("--jobs N", Integer, "Workers (the cores; qa decides)") { |count| @options[:jobs] = count }
        parser.on("--squash MODES", Array, "Also time qa in these modes") { |modes| @options[:squash] = modes }
        parser.on("--yjit", "Also time the other runners with YJIT") { @options[:yjit] = true }
        parser.on("--qa PATH", "The binary (a release build)") { |path| @options[:qa] = File.expand_path(path) }
        parser.on("--only REGEXP", Regexp, "Only the runners with such a name") { |names| @options[:only] = names }
        parser.on("--peer NAME:FRAMEWORK=COMMAND", /\A([^:]+):([^=]+)=(.+)\z/,
                  "Another runner, which is given the test files") { |(_, *peer)| @options[:peers] << peer }
      end
    end

    def build
      system("cargo", "build", "--release", "--quiet", chdir: ROOT) || abort("script/bench: the build failed")
      File.join(ENV.fetch("CARGO_TARGET_DIR", "#{ROOT}/target"), "release/qa")
    end

    def compare(word)
      Dir.mktmpdir("qa-bench") do |scratch|
        suite = Generated.write(word, scratch) || Suite.copy(word, scratch)
        Comparison.new(suite, @options).tap do |comparison|
          comparison.run
          puts Table.of(comparison)
        end
      end
    end
  end
end
