# frozen_string_literal: true

module QATool
  module Conditions
    # Signs a worker up to be paused by qa. A pause holds up all its threads alike, so some also start late.
    module Stress
      # For each test, so that one with thousands of threads still ends.
      MAX_LATE_THREADS = 8
      MAX_LATENESS = 200_000

      class << self
        def impose(loader)
          refuse unless Conditions.namespace("pid") == loader.settings[:pids]
          @roll = loader.settings[:stress_roll]
          @late_threads = 0
          @trace = TracePoint.new(:thread_begin) { dawdle }
          Lifecycle.on(:worker_starting) { sign_up if Core::EXIST.call(@roll) }
          Lifecycle.on(:test_starting) { @late_threads = 0 }
        end

        private

        def sign_up
          File.write("#{@roll}/#{Core::PID.call}", "")
          @trace.enable
        end

        # The thread stays runnable: a test may rightly wait for it to sleep. Chance comes from the clock,
        # since `rand` is the suite's.
        def dawdle
          now = Core.now
          return if now.hash.even? || (@late_threads += 1) > MAX_LATE_THREADS

          start = now + ((now.hash >> 1) % MAX_LATENESS)
          Thread.pass while Core.now < start
        end

        def refuse
          raise Loader::Refusal, "qa cannot put this Ruby under stress, because it runs in another container " \
                                 "than qa. Run qa in that container."
        end
      end
    end
  end
end
