# frozen_string_literal: true

module QATool
  module Watch
    # A copy of a loader that waits in the middle of its boot, and forks a loader for each run that qa starts
    # from it. It ends when qa closes its channel.
    class Checkpoint
      def initialize(loader, path)
        @loader = loader
        @orders = Channel.new(path)
      end

      # Returns in this loader, and again in each that comes of the copy.
      def leave(inputs)
        @loader.channel.flush
        OpenFiles.find
        OpenFiles.flush
        @seed = Fork.chosen_seed
        @on_child = Fork::TRAP.call("CHLD", "DEFAULT")
        # The copy is a grandchild, so that it is neither waited for nor killed with the run's processes.
        parent = Fork::FORK.call
        parent ? go_on(parent, inputs) : resume(serve)
        Fork::TRAP.call("CHLD", @on_child)
      end

      private

      def go_on(parent, inputs)
        Fork::WAIT.call(parent)
        @orders.close
        @loader.channel.tell(:kept, inputs: inputs)
      end

      # Returns only in a new loader, with the command that asked for it.
      def serve
        detach
        loop do
          command = @orders.receive
          pid = Fork::FORK.call
          return command unless pid

          @orders.tell(:spawned, pid: pid)
          report_end(Fork::WAIT.call(pid).last, command)
        end
      rescue Exception
        # The suite's exit hooks must not run here.
        Core::EXIT.call(1)
      end

      def detach
        Process.setpgid(0, 0)
        Lifecycle.reach(:pausing)
        @loader.channel.close
        if (pid = Fork::FORK.call)
          @orders.adopt
          @orders.tell(:forked, pid: pid)
          Core::EXIT.call(0)
        end
        @orders.adopt
        # So that no run begins with a collection, which would copy every page.
        GC.start
      end

      # qa can wait only for children of its own.
      def report_end(status, command)
        File.binwrite(command[:ending], Json.generate([status.exitstatus, status.termsig]))
        Process.kill("CHLD", command.integer(:qa))
      rescue SystemCallError
        nil # The run is over.
      end

      def resume(command)
        @orders.close
        Process.setpgid(0, command.integer(:group))
        @loader.channel.move_to(command[:channel])
        @loader.channel.capture(@loader.settings[:marker]) if @loader.settings.flag?(:capture)
        @seed ? srand(@seed) : Fork.note_unseeded
        OpenFiles.separate
        Lifecycle.reach(:resumed)
      end
    end
  end
end
