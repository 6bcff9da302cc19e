# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Reads every frame of the running thread through Ruby's C interface for debuggers, by way of Fiddle.
      class StackReader
        # Paths that differ only beyond this many frames count as one.
        PATH_DEPTH = 256

        # Fiddle's extension calls this, which the Ruby half of the gem defines.
        module WithoutErrno
          def last_error=(_number); end
        end

        def initialize
          load_fiddle unless Object.const_defined?(:Fiddle)
          @open = function("rb_debug_inspector_open", 2, type(:VOID))
          @locations = function("rb_debug_inspector_backtrace_locations", 1)
          @binding = function("rb_debug_inspector_frame_binding_get", 2)
          @profile = function("rb_profile_frames", 4, type(:INT))
          @fill = function("memset", 3, type(:VOID))
          @frames = Fiddle::Pointer.malloc(PATH_DEPTH * Fiddle::SIZEOF_VOIDP).to_i
          # Too long to lie within its object, so its bytes never move.
          @lines = Array.new(PATH_DEPTH, 0).pack("i*")
          @lines_address = Fiddle::Pointer[@lines].to_i
          @results = {}.compare_by_identity
          @callback = callback
          # Compaction would move the object from under the C function that calls it.
          @pin = Fiddle::Pinned.new(@callback)
        end

        # A number for the whole chain of calls that led here, at a small part of the cost of `read`.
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

        # Only the extension is loaded, and by its path, so no gem is activated and Bundler has no say.
        def load_fiddle
          name = "fiddle.#{RbConfig::CONFIG["DLEXT"]}"
          on_path = $LOAD_PATH.map { |folder| "#{folder}/#{name}" }
          candidates = ENV.key?("BUNDLE_GEMFILE") ? on_path + in_gems(name) : in_gems(name) + on_path
          file = candidates.find { |path| Core::EXIST.call(path) } || raise(LoadError, "it is not installed")
          require_relative Project.absolute(file)
          Fiddle.extend(WithoutErrno)
        end

        # The newest first, as `require` would choose.
        def in_gems(name)
          return [] unless defined?(Gem)

          pattern = "extensions/#{Gem::Platform.local}/#{Gem.extension_api_version}/fiddle-*/#{name}"
          files = (Gem.path | Gem.default_path).flat_map { |home| Dir.glob("#{home}/#{pattern}") }
          files.sort_by { |file| file[%r{fiddle-([^/]*)/[^/]*\z}, 1].scan(/\d+/).map { |part| -part.to_i } }
        end

        # The names moved, and the old ones are now in the Ruby half.
        def type(name)
          Fiddle.const_defined?(:Types) ? Fiddle::Types.const_get(name) : Fiddle.const_get("TYPE_#{name}")
        end

        def function(name, arity, result = type(:UINTPTR_T))
          address = Fiddle::Handle::DEFAULT[name]
          Fiddle::Function.new(address, [type(:UINTPTR_T)] * arity, result, need_gvl: true)
        end

        def callback
          closure = Fiddle::Closure.new(type(:VOID), [type(:UINTPTR_T)] * 2)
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
