# frozen_string_literal: true

module QATool
  module Integrations
    # Support for Rails' `parallelize`. qa's workers replace its processes, and its threads stay.
    module Parallelize
      VARIABLE = "PARALLEL_WORKERS"
      @workers = nil

      # Notes what the suite asks for, and keeps Rails from making a pool of processes. It is prepended to the singleton
      # class of ActiveSupport::TestCase.
      module Call
        def parallelize(**options)
          threads = options[:with] == :threads
          Parallelize.note(options[:workers], threads, caller_locations(1, 1).first)
          return Parallelize.with_one_worker { super(**options) } unless threads

          super(**options).tap { Parallelize.extend_executor }
        end
      end

      # Tells the adapter how many threads the executor of Rails 7 and later would start.
      module Threads
        # Takes the steps of the executor's `start`, which has no public parts, less the starting of the threads.
        def thread_count
          return 0 unless parallelize_with == :threads && should_parallelize?

          parallelize
          parallel_executor.size
        end
      end

      class << self
        def note(workers, threads, place)
          asks = workers.is_a?(Integer) && (workers <= 1 || !threads)
          call = "parallelize(workers: #{workers}) (#{Project.relative(place.path)}:#{place.lineno})"
          @workers = ([[workers, 1].max, call] if asks)
        end

        def with_one_worker
          given = ENV.fetch(VARIABLE, nil)
          ENV[VARIABLE] = "1"
          yield
        ensure
          ENV[VARIABLE] = given
          extend_executor
        end

        def extend_executor
          ::Minitest.parallel_executor.extend(Threads) if ::Minitest.parallel_executor.respond_to?(:parallelize_with)
        end

        def add_suite_info(info)
          info[:workers] = @workers
        end
      end

      Definitions.on("ActiveSupport::TestCase", "/active_support/test_case.rb") do |test_case|
        test_case.singleton_class.prepend(Call) if test_case.respond_to?(:parallelize)
      end
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
      # A test may start Rails' runner, which must not make a pool on the worker's databases.
      Lifecycle.on(:worker_starting) { ENV[VARIABLE] = "1" }
    end
  end
end
