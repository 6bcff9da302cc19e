# frozen_string_literal: true

module QATool
  # Forks a worker or child that behaves as the one process of a native run would.
  module Fork
    # Not Process.fork, which SimpleCov may turn into the start of a report of its own.
    FORK = Kernel.method(:fork)
    # A signal to a test's process group, or Ctrl-C in a shared terminal, is not for those that wait for
    # the test. And a suite that ignores or reaps its children must not take their exit status.
    WHILE_WAITING = %w[HUP INT QUIT ALRM TERM USR1 USR2].map { |name| [name, "IGNORE"] }.to_h.merge("CHLD" => "DEFAULT")
    @suite_handlers = nil
    @unseeded = nil

    class << self
      # Runs the block in a fork, and then the exit hooks that the fork itself registered. Returns its pid.
      def start(&body)
        Lifecycle.emit(:forking)
        seed = chosen_seed
        OpenFiles.flush
        ignore_signals
        FORK.call do
          restore_signals
          seed ? srand(seed) : note_unseeded
          Finalizers.start
          OpenFiles.separate
          Lifecycle.emit(:forked)
          body.call
        end
      end

      # Call it first in a fork, so that it runs last and keeps the inherited exit hooks from running.
      def guard_exit(channel)
        at_exit do
          next unless channel.owned?

          status = report_exit_hooks(channel, $!)
          Lifecycle.emit(:process_exiting)
          Finalizers.run
          OpenFiles.flush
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
        status = Core::WAIT.call(pid).last
        channel.write(%(\n{"reaped":#{Json.generate(pid: pid, code: status.exitstatus, signal: status.termsig)}}\n))
      end

      # Gives the suite its signal handlers back, once this process has no more forks to wait for.
      def restore_signals
        @suite_handlers&.each { |name, handler| Core::TRAP.call(name, handler) }
        @suite_handlers = nil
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

      def ignore_signals
        return if @suite_handlers

        @suite_handlers = WHILE_WAITING.map { |name, handler| [name, Core::TRAP.call(name, handler)] }
      end

      def random_seed
        (Random.respond_to?(:seed) ? Random : Random::DEFAULT).seed
      end
    end
  end
end
