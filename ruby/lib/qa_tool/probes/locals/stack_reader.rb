# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Reads every frame of the running thread through Ruby's C interface for debuggers.
      class StackReader
        # Paths that differ only beyond this many frames count as one.
        PATH_DEPTH = 256

        def initialize
          @open = Native.function("rb_debug_inspector_open", 2, :VOID)
          @locations = Native.function("rb_debug_inspector_backtrace_locations", 1)
          @binding = Native.function("rb_debug_inspector_frame_binding_get", 2)
          @profile = Native.function("rb_profile_frames", 4, :INT)
          @fill = Native.function("memset", 3, :VOID)
          @frames = Fiddle::Pointer.malloc(PATH_DEPTH * Fiddle::SIZEOF_VOIDP).to_i
          # Too long to lie within its object, so its bytes never move.
          @lines = Array.new(PATH_DEPTH, 0).pack("i*")
          @lines_address = Fiddle::Pointer[@lines].to_i
          @results = {}.compare_by_identity
          @callback = callback
          # Compaction would move the object from under the C function that calls it.
          @pin = Fiddle::Pinned.new(@callback)
        end

        # A hash of the whole chain of calls that led here, at a small part of the cost of `read`.
        def path
          @fill.call(@lines_address, 0, @lines.bytesize)
          @profile.call(0, PATH_DEPTH, @frames, @lines_address)
          @lines.hash
        end

        # The project's frames, innermost first.
        def read
          @open.call(@callback.to_i, 0)
          @results.delete(Thread.current)
        end

        def sweep; end

        private

        def callback
          closure = Fiddle::Closure.new(Native.type(:VOID), [Native.type(:UINTPTR_T)] * 2)
          collect = method(:collect)
          closure.define_singleton_method(:call) { |context, _| collect.call(context) }
          closure
        end

        def collect(context)
          locations = Fiddle.dlunwrap(@locations.call(context))
          @results[Thread.current] = Capture.own_indexes(locations).map do |index|
            location = locations[index]
            scope = Fiddle.dlunwrap(@binding.call(context, index))
            # A core method that is written in Ruby passes for a line of its caller.
            scope = nil unless scope && scope.source_location.first == location.path
            Capture::Frame.new(location, scope && Capture.variables(scope))
          end
        end
      end
    end
  end
end
