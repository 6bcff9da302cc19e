# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Makes a hook on `raise` safe. If anything is thrown out of one, Ruby takes the thread's next
      # exception for a fatal error, and `Timeout` throws wherever the thread happens to be. No `rescue`
      # covers the hook's last instruction, so it is the interrupting thread that waits for the hook to end.
      module Interrupts
        HOOK_FILE = __FILE__.dup.freeze
        # The hook is never deeper than this in the stack.
        HOOK_DEPTH = 40
        PASS = Thread.method(:pass)

        class << self
          def trace_raises(&listener)
            @listener = listener
            @waiting = {}.compare_by_identity
            @trace = TracePoint.new(:raise) do
              begin
                notify_listener
              ensure
                next # Unlike a `rescue`, this needs no room on a stack that is about to overflow.
              end
            end
            @hook_lines = (__LINE__ - 7)..(__LINE__ - 1)
            @trace.enable
            %i[raise kill terminate exit].each { |name| Probes.wrap(Thread, name, "Locals::Interrupts.safely") }
          end

          def safely(thread, _arguments, &interrupt)
            thread.equal?(Thread.current) || thread.stop? ? yield : outside_hook(thread, &interrupt)
          end

          private

          def outside_hook(thread)
            @waiting[Thread.current] = true
            @trace.disable
            PASS.call while in_hook?(thread)
            yield
          ensure
            @waiting.delete(Thread.current)
            @trace.enable if @waiting.keys.none?(&:alive?) && !@trace.enabled?
          end

          def in_hook?(thread)
            places = thread.backtrace_locations(0, HOOK_DEPTH) || []
            places.any? { |place| place.path == HOOK_FILE && @hook_lines.cover?(place.lineno) }
          end

          # Calls the listener. It passes on a signal or exit, which was meant for the test. Any other error only loses
          # these locals.
          def notify_listener
            @listener.call(@trace)
          rescue SignalException, SystemExit => e
            Thread.new(Thread.current) { |thread| thread.raise(e) }
          end
        end
      end
    end
  end
end
