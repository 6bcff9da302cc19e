# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Notices the processes that the suite starts, since they may run the project's code with no count.
      module Subprocesses
        # Programs that run none of the project's Ruby, however long they live.
        SERVICES =
          %r{\A(\S*/)?(\w*chrom|firefox|geckodriver|msedge|safari|Xvfb|redis-|postgres|mysqld|memcached)}.freeze
        @pids = []
        @seconds = 0

        class << self
          def start
            [Kernel, Kernel.singleton_class, Process.singleton_class].product(%i[spawn fork]) { |pair| wrap(*pair) }
            wrap(IO.singleton_class, :popen)
            any?
          end

          # Whether a subprocess has been alive since the last call.
          def any?
            times = Core::TIMES.call
            before = @seconds
            # The children's CPU time grows when a child is waited for.
            @seconds = times.cutime + times.cstime
            found = @seconds > before || !@pids.empty?
            @pids.select! { |pid| alive?(pid) }
            found
          end

          def started(child, arguments)
            pid = child.is_a?(IO) && !child.closed? ? child.pid : child
            program = arguments.flatten.find { |argument| !argument.is_a?(Hash) }
            @pids << pid if pid.is_a?(Integer) && pid.positive? && program.to_s.b !~ SERVICES
          end

          private

          def wrap(owner, name)
            Patch.replace(owner, name) do |original|
              proc do |*arguments, &block|
                child = original.bind(self).call(*arguments, &block)
                Subprocesses.started(child, arguments) unless block && name == :popen
                child
              end
            end
          end

          def alive?(pid)
            Core::KILL.call(0, pid)
          rescue SystemCallError
            false
          end
        end
      end
    end
  end
end
