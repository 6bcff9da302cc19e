# frozen_string_literal: true

module QATool
  # Forks a worker or child that behaves as the one process of a native run would.
  module Fork
    # Kernel's `fork`, because SimpleCov may patch `Process.fork` to start a report of its own.
    FORK = Kernel.method(:fork)
    # The signal handlers of a process that waits for a fork. A signal to a test's process group, or Ctrl-C in a shared
    # terminal, is not meant for it. A suite that ignores or reaps its children must not take the fork's exit status.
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

      # Registers the exit hook that ends a fork. Call it first, so that the hook runs after the fork's own hooks and
      # keeps the inherited ones from running.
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

      # Reports the error that the exit hooks left in `$!`, if any, and returns the exit status.
      def report_exit_hooks(channel, error)
        return error ? error.status : 0 if error.nil? || error.is_a?(SystemExit)

        Recorder.new(channel).hook_failed("an exit hook", Failure.of(error))
        1
      end

      # Waits for a fork and sends its exit status. The leading newline ends any message that the fork left unfinished.
      def reap(pid, channel)
        status = Core::WAIT.call(pid).last
        channel.write(%(\n{"reaped":#{Json.generate(pid: pid, code: status.exitstatus, signal: status.termsig)}}\n))
      end

      # Gives the suite its signal handlers back, once this process has no more forks to wait for.
      def restore_signals
        @suite_handlers&.each { |name, handler| Core::TRAP.call(name, handler) }
        @suite_handlers = nil
      end

      # Records that the present seed of `rand` is Ruby's own, not one that the suite chose.
      def note_unseeded
        @unseeded = random_seed
      end

      # The seed that the suite gave to `srand`, or nil. A fork reseeds `rand`, so this seed must be set again.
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
