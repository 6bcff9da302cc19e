# frozen_string_literal: true

module QATool
  module Probes
    module Trace
      # Gives each of the suite's threads a slice as long as its life.
      module Threads
        @slices = {}.compare_by_identity

        class << self
          def install
            TracePoint.new(:thread_begin) { thread_began(Thread.current) }.enable
            TracePoint.new(:thread_end) { thread_ended(Thread.current) }.enable
            Lifecycle.on(:forked) { @slices.clear }
            Lifecycle.on(:test_finished) { sweep }
          end

          # Ends the slices of dead threads. Ruby does not announce the end of a thread that raised or was killed.
          def sweep
            @slices.keys.reject(&:alive?).each { |thread| thread_ended(thread) } unless @slices.empty?
          end

          private

          def thread_began(thread)
            place = Json.text(thread.inspect)[%r{(?<=[@ ])[^@ ]*/.*:\d+}].to_s
            return if place.start_with?(Project::TOOL)

            @slices[thread] = Trace.begin_slice(:thread, "Thread #{thread.name || place.sub(Project::ROOT, "")}".strip)
          end

          def thread_ended(thread)
            Trace.end_slice(@slices.delete(thread), thread: thread)
          end
        end
      end
    end
  end
end
