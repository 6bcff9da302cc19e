# frozen_string_literal: true

require_relative "parallel_tests/env_reads"

module QATool
  module Integrations
    # Provides what a suite expects of the parallel_tests gem, apart from its environment variables.
    module ParallelTests
      OPTIONS_FILE = ".rspec_parallel"
      @worker_pid = nil

      # Makes RSpec read `.rspec_parallel` in place of `.rspec`, as parallel_tests does.
      module Options
        private

        def custom_options_file
          super || (OPTIONS_FILE if ParallelTests.options_file?)
        end
      end

      # Keeps RSpec from adding the gem's loggers, whose work qa's report and archive do.
      module Loggers
        def add(formatter, *)
          super unless formatter.to_s.start_with?("ParallelTests::")
        end
      end

      # Loads the gem when the suite first names it, since natively it may have been a logger that loaded it.
      module OnDemand
        def const_missing(name)
          return super unless name == :ParallelTests && require("parallel_tests")

          ParallelTests.count_self
          ::ParallelTests
        rescue NameError => e
          e.backtrace.shift if e.backtrace.to_a.first.to_s.start_with?(__FILE__)
          raise
        end
      end

      # Makes the gem count this worker as running. A worker is off qa's list while it runs its exit hooks, and would
      # otherwise stop waiting while one other is still at work.
      module Waiting
        def number_of_running_processes
          (pids.all.to_a | [ParallelTests.worker_pid]).size
        end
      end

      class << self
        attr_reader :worker_pid

        def boot(framework)
          @options_file = framework == "rspec" && File.file?(OPTIONS_FILE)
          Object.singleton_class.prepend(OnDemand) if installed?
          return unless framework == "rspec"

          # The adapter is about to prepend these two to RSpec's classes.
          Adapters::RSpec::Interception::OptionsFile.prepend(Options)
          Adapters::RSpec::Interception::Formatters.prepend(Loggers)
        end

        def options_file?
          @options_file
        end

        # Stops using the options file, because a suite may run RSpec inside its examples.
        def loaded
          @options_file = false
        end

        # qa lists its workers in the gem's file of pids. A version without one would not wait for them.
        def add_suite_info(info)
          return if !defined?(::ParallelTests.number_of_running_processes) || ::ParallelTests.respond_to?(:pids)

          UnknownVersion.report(info, "ParallelTests", "have one worker wait for the others")
        end

        def start_worker
          @worker_pid = Core::PID.call
          count_self
        end

        def count_self
          return unless @worker_pid && Object.const_defined?(:ParallelTests) && ::ParallelTests.respond_to?(:pids)

          ::ParallelTests.singleton_class.prepend(Waiting)
        end

        private

        def installed?
          defined?(Gem) && !Gem::Specification.find_all_by_name("parallel_tests").empty?
        end
      end

      Lifecycle.on(:booting) { |loader| boot(loader.settings[:framework]) }
      Lifecycle.on(:loaded) { loaded }
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
      Lifecycle.on(:worker_starting) { start_worker }
      Lifecycle.on(:process_exiting) { count_self }
    end
  end
end
