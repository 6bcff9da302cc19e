# frozen_string_literal: true

module QATool
  module Probes
    module Trace
      # Gives each of the suite's threads a slice as long as its life.
      module Threads
        @living = {}.compare_by_identity

        class << self
          def watch
            TracePoint.new(:thread_begin) { greet(Thread.current) }.enable
            TracePoint.new(:thread_end) { part(Thread.current) }.enable
            Lifecycle.on(:forked) { @living.clear }
            Lifecycle.on(:test_finished) { sweep }
          end

          # Ruby does not announce the end of a thread that raised or was killed.
          def sweep
            @living.keys.reject(&:alive?).each { |thread| part(thread) } unless @living.empty?
          end

          private

          def greet(thread)
            place = Json.text(thread.inspect)[%r{(?<=[@ ])[^@ ]*/.*:\d+}].to_s
            return if place.start_with?(Project::TOOL)

            @living[thread] = Trace.begin_slice(:thread, "Thread #{thread.name || place.sub(Project::ROOT, "")}".strip)
          end

          def part(thread)
            Trace.end_slice(@living.delete(thread), thread: thread)
          end
        end
      end
    end
  end
end
