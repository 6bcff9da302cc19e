# frozen_string_literal: true

require "etc"

module Bench
  # A command to time. `first_run` is for qa with no history: no timings, and nothing cached.
  Runner = Struct.new(:name, :role, :environment, :command, :first_run)

  # The command line of each runner for one suite.
  class Runners
    def initialize(suite, options)
      @suite = suite
      @options = options
      @jobs = (options[:jobs] || Etc.nprocessors).to_s
    end

    def all
      others = @suite.rails_test? ? [rails("native", :native, "1"), rails("parallelize", :peer, @jobs)] : usual
      others += others.map { |runner| with_yjit(runner) } if @options[:yjit]
      runners = others + [qa(nil, false), qa(nil, true), *@options[:squash].map { |mode| qa(mode, false) }]
      runners.select { |runner| @options[:only].nil? || @options[:only] =~ runner.name }
    end

    private

    def rspec?
      @suite.framework == "rspec"
    end

    def usual
      [native, parallel_tests, *peers]
    end

    def with_yjit(runner)
      environment = runner.environment.merge("RUBY_YJIT_ENABLE" => "1")
      Runner.new("#{runner.name}, YJIT", runner.role == :peer ? :yjit_peer : :other, environment, runner.command)
    end

    def rails(name, role, workers)
      Runner.new(name, role, { "PARALLEL_WORKERS" => workers }, ["bin/rails", "test", *@suite.targets])
    end

    def native
      loader = ["ruby", *@suite.ruby_flags, "-e", 'ARGV.shift(ARGV.size).each { |file| require "./" + file }']
      Runner.new("native", :native, {}, (rspec? ? ["rspec", *@suite.ruby_flags] : loader) + @suite.targets)
    end

    # qa gets only the flags that were asked for. A Rails app gets the variable that `parallelize` gets, since its
    # helper may ask for one worker.
    def qa(mode, first_run)
      flags = [*(["--jobs", @jobs] if @options[:jobs]), *(["--squash", mode] if mode)]
      environment = @suite.rails_test? ? { "PARALLEL_WORKERS" => @jobs } : {}
      Runner.new("qa#{" #{mode}" if mode}#{", first run" if first_run}", :qa, environment,
                 [@options[:qa], @suite.framework, *flags, *@suite.arguments], first_run)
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
