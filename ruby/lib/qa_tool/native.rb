# frozen_string_literal: true

module QATool
  # Calls C functions of Ruby and of the C library, by way of Fiddle. It needs Ruby 3.0.
  module Native
    # A stand-in for the one method that Fiddle's extension needs from the gem's Ruby files, which are not loaded.
    module WithoutErrno
      def last_error=(_number); end
    end

    class << self
      # Returns a C function whose arguments are all pointer-sized. It raises if there is no Fiddle, or no such
      # function.
      def function(name, arity, result = :UINTPTR_T)
        load_fiddle unless Object.const_defined?(:Fiddle)
        address = Fiddle::Handle::DEFAULT[name]
        Fiddle::Function.new(address, [type(:UINTPTR_T)] * arity, type(result), need_gvl: true)
      end

      # Returns Fiddle's code for a C type. Newer versions keep these in `Types`, and define the old names only in Ruby.
      def type(name)
        Fiddle.const_defined?(:Types) ? Fiddle::Types.const_get(name) : Fiddle.const_get("TYPE_#{name}")
      end

      private

      # Loads only Fiddle's extension, by its path, so that no gem is activated and Bundler cannot refuse it.
      def load_fiddle
        name = "fiddle.#{RbConfig::CONFIG["DLEXT"]}"
        on_path = $LOAD_PATH.map { |folder| "#{folder}/#{name}" }
        candidates = ENV.key?("BUNDLE_GEMFILE") ? on_path + in_gems(name) : in_gems(name) + on_path
        file = candidates.find { |path| Core::EXIST.call(path) } || raise(LoadError, "it is not installed")
        require_relative Project.absolute(file)
        Fiddle.extend(WithoutErrno)
      end

      # The extension's paths in installed gems, the newest first, as `require` would choose.
      def in_gems(name)
        return [] unless defined?(Gem)

        pattern = "extensions/#{Gem::Platform.local}/#{Gem.extension_api_version}/fiddle-*/#{name}"
        files = (Gem.path | Gem.default_path).flat_map { |home| Dir.glob("#{home}/#{pattern}") }
        files.sort_by { |file| file[%r{fiddle-([^/]*)/[^/]*\z}, 1].scan(/\d+/).map { |part| -part.to_i } }
      end
    end
  end
end
