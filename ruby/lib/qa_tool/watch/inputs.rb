# frozen_string_literal: true

module QATool
  module Watch
    # The files that a boot has loaded or read, each as it was just before, and those that it has made.
    module Inputs
      STAT = File.method(:stat)
      EVER_CHANGING = %w[/proc/ /sys/ /dev/].freeze
      @stamps = nil

      class << self
        def start
          @stamps = {}
          @untold = []
          @made = {}
          gemfile = ENV.fetch("BUNDLE_GEMFILE", nil)
          # Under `bundle exec` these came before qa's own code.
          [*$LOADED_FEATURES.grep(%r{\A/}), *([gemfile, "#{gemfile}.lock"] if gemfile)].each { |path| note(path) }
        end

        def stop
          @stamps = nil
        end

        def note(path)
          return unless @stamps

          path = Core::EXPAND.call(path)
          return if @stamps.key?(path) || path.start_with?(Project::TOOL, *EVER_CHANGING)

          @untold << [path, @stamps[path] = stamp(path)]
        end

        # A hook at the end of a run may remove it, and then a later run must make it again.
        def note_made(path)
          @made[path] = true if @stamps
        end

        # What qa has not been told yet. A file that need only exist has no stamp.
        def take
          made = @made.keys.select { |path| Core::EXIST.call(path) && !path.start_with?(*EVER_CHANGING) }
          @made.clear
          @untold.slice!(0..-1) + made.map { |path| [path, nil] }
        end

        private

        def stamp(path)
          stat = STAT.call(path)
          stat.file? ? [stat.ino, stat.size, stat.ctime.to_i, stat.ctime.nsec].join(" ") : nil
        rescue SystemCallError
          ""
        end
      end
    end
  end
end
