# frozen_string_literal: true

module Bench
  # A command to time. `first_run` is for qa with no history: no timings, and nothing cached.
  Runner = Struct.new(:name, :role, :environment, :command, :first_run)

  # The command line of each runner for one suite.
  class Runners
    def initialize(suite, options)
      @suite = suite
      @options = options
      @jobs = options[:jobs].to_s
    end

    def all
      runners = [native, *%w[file all].flat_map { |mode| [qa(mode, false), qa(mode, true)] }, parallel_tests, *peers]
      runners << qa("none", false) if @options[:only]&.source&.include?("none")
      runners.select { |runner| @options[:only].nil? || @options[:only] =~ runner.name }
    end

    private

    def rspec?
      @suite.framework == "rspec"
    end

    def native
      loader = ["ruby", *@suite.ruby_flags, "-e", 'ARGV.shift(ARGV.size).each { |file| require "./" + file }']
      Runner.new("native", :native, {}, (rspec? ? ["rspec", *@suite.ruby_flags] : loader) + @suite.files)
    end

    def qa(mode, first_run)
      command = [@options[:qa], @suite.framework, "--jobs", @jobs, "--squash", mode, *@suite.arguments]
      Runner.new("qa #{mode}#{", first run" if first_run}", :qa, {}, command, first_run)
    end

    # parallel_tests, with the log of run times by which it balances its groups.
    def parallel_tests
      flags = @suite.ruby_flags.join(" ")
      if rspec?
        logger = "--format progress --format ParallelTests::RSpec::RuntimeLogger --out tmp/parallel_runtime_rspec.log"
        environment = { "PARALLEL_TESTS_EXECUTABLE" => "rspec" }
        command = ["parallel_rspec", "-n", @jobs, "-o", "#{flags} #{logger}"]
      else
        environment = { "RUBYOPT" => "#{flags} #{minitest_logger if minitest?}", "RECORD_RUNTIME" => "true" }
        command = ["parallel_test", "-n", @jobs]
      end
      Runner.new("parallel_tests", :peer, environment, command + @suite.files)
    end

    def minitest?
      @suite.framework == "minitest"
    end

    def minitest_logger
      "-rminitest -rparallel_tests/test/runtime_logger"
    end

    def peers
      @options[:peers].select { |_, framework, _| framework == @suite.framework }.map do |name, _, command|
        environment = { "RUBYOPT" => @suite.ruby_flags.join(" "), "TEST_QUEUE_WORKERS" => @jobs, "JOBS" => @jobs }
        Runner.new(name, :peer, environment, command.shellsplit + @suite.files)
      end
    end
  end
end
