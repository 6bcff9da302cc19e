# frozen_string_literal: true

module QATool
  module Integrations
    module ParallelTests
      # Detects a boot that reads its worker's number from the environment, as suites written for parallel_tests may. A
      # fork would keep what the first worker read, so qa then boots each worker by itself.
      module EnvReads
        NUMBERS = %w[TEST_ENV_NUMBER QA_WORKER].freeze
        VARIABLES = [*NUMBERS, "PARALLEL_TEST_GROUPS"].freeze
        SIMPLECOV = %r{/simplecov(?:/|\.rb)}.freeze
        # Gems that use the number only to name a report. qa makes one report, so their reads do not count.
        REPORTING_GEMS = %r{/(?:rspec_junit_formatter|knapsack\w*|coveralls|test_prof|parallel_tests/\w+)[/.]}.freeze
        REPORTING_LINES = /\.command_name\b|\.example_status_persistence_file_path\b/.freeze
        RSPEC_OPTIONS = "/rspec/core/configuration_options.rb"
        DATABASE_LINES = /database|sqlite|postgres|mysql|establish_connection|\bdb/i.freeze
        @tracking = @for_database = false
        @first = nil

        # Intercepts reads of the variables. It is prepended to ENV's singleton class.
        module Variables
          def [](name)
            VARIABLES.include?(name) ? EnvReads.intercept(name, super, caller_locations(1, 8)) : super
          end

          def fetch(name, *)
            EnvReads.intercept(name, nil, caller_locations(1, 8)) if VARIABLES.include?(name)
            super
          end
        end

        class << self
          # Where the boot first read the number, if it did.
          attr_reader :first

          def start_tracking
            @tracking = true
            ENV.singleton_class.prepend(Variables)
          end

          def stop_tracking
            @tracking = false
            @first
          end

          # Whether a read looked like part of a database's name.
          def for_database?
            @for_database
          end

          def intercept(name, value, callers)
            path = callers.first.path.to_s
            library = Project.own?(path) ? "" : path
            # SimpleCov would wait for other processes and name its result after this one. qa merges for it.
            return if SIMPLECOV =~ library

            note(name, callers) if @tracking && NUMBERS.include?(name) && REPORTING_GEMS !~ library
            # `first_process?` and `last_process?` are about this run, whose numbers may not start at 1.
            asks_position = name == "TEST_ENV_NUMBER" && library.end_with?("/parallel_tests.rb")
            value && asks_position ? WorkerSlots.position.to_s : value
          end

          private

          def note(name, callers)
            reader = callers.first
            template = reader.path.to_s =~ /\A\(erb\)|\.yml/
            line = source_line(reader)
            return if REPORTING_LINES =~ line || (template && from_rspec_options?(callers))

            @for_database = true if template || DATABASE_LINES =~ line
            @first = describe(name, callers) if @first.nil?
          end

          def describe(name, callers)
            place = callers.find { |location| Project.own?(location.path.to_s) } || callers.first
            "#{name} while it boots (#{place.path.to_s.sub(Project::ROOT, "")}:#{place.lineno})"
          end

          def from_rspec_options?(callers)
            callers.first(4).any? { |location| location.path.to_s.end_with?(RSPEC_OPTIONS) }
          end

          def source_line(location)
            path = location.absolute_path.to_s
            File.file?(path) ? File.binread(path).lines[location.lineno - 1].to_s : ""
          end
        end

        Lifecycle.on(:booting) { start_tracking }
        Lifecycle.on(:loaded) { |_, info| info[:reads_number] = stop_tracking }
      end
    end
  end
end
