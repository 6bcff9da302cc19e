# frozen_string_literal: true

module QATool
  # Forks a worker or child that behaves as the one process of a native run would.
  module Fork
    WAIT = Process.method(:wait2)
    @unseeded = nil

    class << self
      # Runs the block in a fork, and then the exit hooks that the fork itself registered. Returns its pid.
      def start(&body)
        Lifecycle.reach(:forking)
        seed = chosen_seed
        Finalizers.flush_files
        # Not Process.fork, which SimpleCov may have turned into the start of a report of its own.
        fork do
          seed ? srand(seed) : note_unseeded
          Finalizers.start
          Lifecycle.reach(:forked)
          body.call
        end
      end

      # Call it first in a fork, so that it runs last and keeps the inherited exit hooks from running.
      def guard_exit(channel)
        at_exit do
          next unless channel.owned?

          status = report_exit_hooks(channel, $!)
          Lifecycle.reach(:departing)
          Finalizers.run
          channel.flush
          Core::EXIT.call(status)
        end
      end

      # Takes what the exit hooks left in `$!`, and returns the exit status that it stands for.
      def report_exit_hooks(channel, error)
        return error ? error.status : 0 if error.nil? || error.is_a?(SystemExit)

        Recorder.new(channel).hook_failed("an exit hook", Failure.of(error))
        1
      end

      # The newline ends any message that the fork was cut off in.
      def reap(pid, channel)
        status = WAIT.call(pid).last
        channel.write(%(\n{"reaped":#{Json.generate(pid: pid, code: status.exitstatus, signal: status.termsig)}}\n))
      end

      # Ctrl-C in a shared terminal is for the test, not for the processes that wait for it.
      def ignoring_interrupts
        handler = trap("INT", "IGNORE")
        yield
      ensure
        trap("INT", handler)
      end

      # Remembers that nobody chose the present seed of `rand`.
      def note_unseeded
        @unseeded = random_seed
      end

      # A fork reseeds `rand`, which would undo the suite's `srand`.
      def chosen_seed
        seed = random_seed
        seed unless seed == @unseeded
      end

      private

      def random_seed
        (Random.respond_to?(:seed) ? Random : Random::DEFAULT).seed
      end
    end
  end
end
