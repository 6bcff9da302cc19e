# frozen_string_literal: true

module QATool
  module BootCache
    # The files that a boot has loaded or read, each as it was just before, and those that it has written or
    # removed, each as it left them. A kept boot stands for a fresh one only while they all stay so.
    module Inputs
      STAT = File.method(:stat)
      VOLATILE = %w[/proc/ /sys/ /dev/].freeze
      @noted = nil

      class << self
        # `scratch` is qa's own folder, which has the pipes of every run and of every kept boot.
        def start(scratch)
          @ignored = [Project::TOOL, "#{scratch}/", *VOLATILE]
          @noted = {}
          @unsent = []
          @written = {}
          @features = 0
          # Under `bundle exec` these came before qa's own code.
          gemfile = ENV.fetch("BUNDLE_GEMFILE", nil)
          [gemfile, "#{gemfile}.lock"].each { |path| note(path) } if gemfile
          note_features
        end

        def stop
          @noted = nil
        end

        def note(path)
          return unless @noted

          path = Core::EXPAND.call(path)
          return if @noted.key?(path) || path.start_with?(*@ignored)

          @noted[path] = true
          @unsent << [path, stamp(path, &:file?)]
        end

        # What a boot makes `afresh`, such as an empty folder, tests must not find used by an earlier run.
        # Anything else, such as a log, need only exist.
        def note_written(path, recreated)
          @written[path] ||= recreated if @noted && !path.start_with?(*@ignored)
        end

        # What qa has not been told yet. A file that need only exist has no stamp.
        def take
          note_features
          written = @written.map { |path, recreated| [path, stamp(path) { recreated }] }
          @written.clear
          @unsent.slice!(0..-1) + written
        end

        private

        # Ruby has no hook for the loading of an extension.
        def note_features
          $LOADED_FEATURES.drop(@features).each { |path| note(path) if path.start_with?("/") }
          @features = $LOADED_FEATURES.size
        end

        def stamp(path)
          stat = STAT.call(path)
          [stat.ino, stat.size, stat.ctime.to_i, stat.ctime.nsec].join(" ") if yield stat
        rescue SystemCallError
          ""
        end
      end
    end
  end
end
