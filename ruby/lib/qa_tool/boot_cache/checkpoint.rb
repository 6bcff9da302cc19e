# frozen_string_literal: true

module QATool
  module BootCache
    # A fork of a loader that waits in the middle of its boot, and forks a new loader for each run that qa starts from
    # it. It ends when qa closes its channel.
    class Checkpoint
      def initialize(loader, path)
        @loader = loader
        @channel = Channel.new(path)
      end

      # Forks the checkpoint. It returns in this loader, and again in each loader that the checkpoint forks.
      def create(inputs)
        @loader.channel.flush
        OpenFiles.find
        OpenFiles.flush
        @seed = Fork.chosen_seed
        @on_child = Core::TRAP.call("CHLD", "DEFAULT")
        # The checkpoint is a grandchild, so that it is neither waited for nor killed with the run's processes.
        parent = Fork::FORK.call
        parent ? report_created(parent, inputs) : resume(serve)
        Core::TRAP.call("CHLD", @on_child)
      end

      private

      def report_created(parent, inputs)
        Core::WAIT.call(parent)
        @channel.close
        @loader.channel.send_message(:kept, inputs: inputs)
      end

      # Forks a loader for each command. It returns only in a new loader, with that command.
      def serve
        detach
        loop do
          command = @channel.receive("resume")
          pid = Fork::FORK.call
          return command unless pid

          @channel.send_message(:spawned, pid: pid)
          report_exit(Core::WAIT.call(pid).last, command)
        end
      rescue Exception
        # The suite's exit hooks must not run here.
        Core::EXIT.call(1)
      end

      def detach
        Process.setpgid(0, 0)
        Lifecycle.emit(:checkpointed)
        @loader.channel.close
        if (pid = Fork::FORK.call)
          @channel.take_ownership
          @channel.send_message(:forked, pid: pid)
          Core::EXIT.call(0)
        end
        @channel.take_ownership
        # Collect here, so that no run begins with a collection, which would copy every page.
        GC.start
      end

      # Writes a loader's exit status to a file and signals qa, which can wait only for its own children.
      def report_exit(status, command)
        File.binwrite(command[:status_file], Json.generate([status.exitstatus, status.termsig]))
        Process.kill("CHLD", command.integer(:qa))
      rescue SystemCallError
        nil # The run is over.
      end

      def resume(command)
        @channel.close
        Process.setpgid(0, command.integer(:group))
        @loader.channel.connect(command[:channel])
        @loader.channel.capture(@loader.settings[:marker]) if @loader.settings.flag?(:capture)
        @seed ? srand(@seed) : Fork.note_unseeded
        OpenFiles.separate
        Lifecycle.emit(:resumed)
      end
    end
  end
end
