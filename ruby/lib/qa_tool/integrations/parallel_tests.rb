# frozen_string_literal: true

module QATool
  module Integrations
    # Suites that come from parallel_tests may read their worker's number while they boot. A fork would
    # keep what the first worker read, so this notices, and qa boots each worker by itself.
    module ParallelTests
      NUMBERS = %w[TEST_ENV_NUMBER QA_WORKER].freeze
      VARIABLES = [*NUMBERS, "PARALLEL_TEST_GROUPS"].freeze
      @watching = false
      @reader = nil

      # Prepended to ENV's singleton class.
      module Reads
        def [](name)
          VARIABLES.include?(name) && ParallelTests.hides?(name, caller_locations(1, 8)) ? nil : super
        end

        def fetch(name, *)
          ParallelTests.hides?(name, caller_locations(1, 8)) if VARIABLES.include?(name)
          super
        end
      end

      class << self
        def watch
          @watching = true
          ENV.singleton_class.prepend(Reads)
        end

        # Returns where the number was read, if it was.
        def stop_watching
          @watching = false
          @reader
        end

        # SimpleCov would wait for other processes and name its result after this one. qa merges for it.
        def hides?(name, callers)
          return true if callers.first.path.to_s =~ %r{/simplecov(?:/|\.rb)} && !Project.own?(callers.first.path)

          @reader ||= describe(name, callers) if @watching && NUMBERS.include?(name)
          false
        end

        private

        def describe(name, callers)
          place = callers.find { |location| Project.own?(location.path.to_s) } || callers.first
          "#{name} while it boots (#{place.path.to_s.sub(Project::ROOT, "")}:#{place.lineno})"
        end
      end

      Lifecycle.on(:booting) { watch }
      Lifecycle.on(:loaded) { |_, survey| survey[:reads_number] = stop_watching }
    end
  end
end
