# frozen_string_literal: true

module QATool
  module Integrations
    module ParallelTests
      # Detects a boot that reads its worker's number from the environment, as suites written for parallel_tests may. A
      # fork would keep what the first worker read, so qa then boots each worker by itself.
      module EnvReads
        NUMBERS = %w[TEST_ENV_NUMBER QA_WORKER].freeze
        VARIABLES = [*NUMBERS, "PARALLEL_TEST_GROUPS", "PARALLEL_PID_FILE"].freeze
        SIMPLECOV = %r{/simplecov(?:/|\.rb)}.freeze
        # Gems that use the number only to name a report. qa makes one report, so their reads do not count.
        REPORTING_GEMS = %r{/(?:rspec_junit_formatter|knapsack\w*|coveralls|test_prof|parallel_tests/\w+)[/.]}.freeze
        REPORTING_LINES = /\.command_name\b|\.example_status_persistence_file_path\b/.freeze
        RSPEC_OPTIONS = "/rspec/core/configuration_options.rb"
        DATABASE_LINES = /database|sqlite|postgres|mysql|sequel|establish_connection|\bdb/i.freeze
        @tracking = @for_database = false
        @first = nil

        # ENV's readers, each of which calls the original under an alias. They replace the originals, because
        # Minitest's `stub` goes by aliases too, and would send a prepended method round in circles.
        module Variables
          def [](name)
            return qa_original_get(name) unless VARIABLES.include?(name)

            EnvReads.intercept(name, qa_original_get(name), caller_locations(1, 8))
          end

          def fetch(name, *default, &block)
            return qa_original_fetch(name, *default, &block) unless VARIABLES.include?(name)

            value = EnvReads.intercept(name, qa_original_get(name), caller_locations(1, 8))
            value || {}.fetch(name, *default, &block)
          end

          def key?(name)
            qa_original_key?(name) && !(VARIABLES.include?(name) && EnvReads.hidden?(caller_locations(1, 1)))
          end

          def values_at(*names)
            values = qa_original_values_at(*names)
            return values if (names & VARIABLES).empty? || !EnvReads.hidden?(caller_locations(1, 1))

            names.zip(values).map { |name, value| value unless VARIABLES.include?(name) }
          end
        end

        class << self
          # Where the boot first read the number, if it did.
          attr_reader :first

          def start_tracking
            @tracking = true
            Variables.instance_methods.each do |name|
              original = "qa_original_#{name == :[] ? "get" : name}"
              ENV.singleton_class.send(:alias_method, original, name)
              ENV.singleton_class.send(:private, original)
              ENV.singleton_class.send(:define_method, name, Variables.instance_method(name))
            end
          end

          def stop_tracking
            @tracking = false
            @first
          end

          # Whether a read looked like part of a database's name.
          def for_database?
            @for_database
          end

          # Whether the caller must not see the variables. SimpleCov would wait for other processes to report, and name
          # its result after this one. qa merges for it.
          def hidden?(callers)
            SIMPLECOV =~ library_of(callers)
          end

          # Returns the value that the caller is to see.
          def intercept(name, value, callers)
            return if hidden?(callers)

            library = library_of(callers)
            note(name, callers) if @tracking && NUMBERS.include?(name) && REPORTING_GEMS !~ library
            # `first_process?` and `last_process?` are about this run, whose numbers may not start at 1.
            asks_position = name == "TEST_ENV_NUMBER" && library.end_with?("/parallel_tests.rb")
            value && asks_position ? WorkerSlots.position.to_s : value
          end

          private

          # The caller's file, or "" if that is the project's own.
          def library_of(callers)
            path = callers.first.path.to_s
            Project.own?(path) ? "" : path
          end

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
