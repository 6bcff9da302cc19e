# frozen_string_literal: true

module QATool
  module Probes
    module Trace
      # Traces garbage collections. Ruby has no hook for them, so this creates an unreferenced sentinel object, whose
      # finalizer reports the collection that freed it.
      module GarbageCollections
        DEFINE_FINALIZER = ObjectSpace.method(:define_finalizer)
        COUNT = GC.method(:count)
        LATEST = GC.method(:latest_gc_info)
        TOTAL_TIME = (GC.method(:total_time) if GC.respond_to?(:total_time))

        class << self
          def install
            GC::Profiler.enable unless TOTAL_TIME
            @count = COUNT.call
            @spent = 0
            @finalizer = proc { report }
            microseconds_since
            create_sentinel
            # Also check around each test: the sentinel may have grown old, or be held by a stale pointer on the stack.
            Lifecycle.on(:test_starting) { report }
            Lifecycle::LISTENERS[:test_finished].unshift(proc { report })
          end

          private

          # Reports a collection, if there was one. Only then is a new sentinel made, or the finalizers at exit would
          # never end.
          def report
            return if @count == COUNT.call

            @count = COUNT.call
            Trace.collected(microseconds_since, LATEST.call(:major_by) ? "major GC" : "minor GC")
            create_sentinel
          end

          def create_sentinel
            DEFINE_FINALIZER.call(Object.new, @finalizer)
            nil
          end

          def microseconds_since
            return (GC::Profiler.total_time * 1e6).round.tap { GC::Profiler.clear } unless TOTAL_TIME

            before = @spent
            @spent = TOTAL_TIME.call / 1000
            [@spent - before, 0].max
          end
        end
      end
    end
  end
end
