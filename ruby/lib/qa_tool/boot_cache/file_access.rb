# frozen_string_literal: true

module QATool
  module BootCache
    # Wraps Ruby's file methods, to record which files the suite reads and writes.
    module FileAccess
      WRITING = File::WRONLY | File::RDWR
      RECREATING = File::TRUNC | File::EXCL
      ONLY_WRITING = File::WRONLY | File::APPEND | RECREATING
      MODES = { "r+" => File::RDWR, "w" => File::WRONLY | File::TRUNC, "w+" => File::RDWR | File::TRUNC,
                "a" => File::WRONLY | File::APPEND, "a+" => File::RDWR | File::APPEND }.freeze

      class << self
        def install
          observe(File, :initialize) { |arguments| opening(*arguments) }
          observe(IO.singleton_class, :read, :binread, :readlines, :foreach) { |(path)| reading(path) }
          observe(IO.singleton_class, :write, :binwrite) { |(path)| writing(path) }
          observe(File.singleton_class, :rename, :unlink, :delete, :utime, :truncate) do |arguments|
            arguments.each { |path| writing(path) }
          end
          observe(File.singleton_class, :symlink, :link) { |(_, path)| writing(path) }
          observe(IO.singleton_class, :copy_stream) { |(from, to)| [reading(from), writing(to)] }
          observe(Dir.singleton_class, :mkdir) { |(path)| making_folder(path) }
          observe(Kernel, :open) { |arguments| opening(*arguments) }
        end

        # Calls an observer and ignores its errors, so that the wrapped method is the one to reject a wrong argument.
        def notify(observer, arguments)
          observer.call(arguments)
        rescue StandardError
          nil
        end

        private

        def observe(owner, *names, &observer)
          names.each do |name|
            Patch.replace(owner, name) do |original|
              proc do |*arguments, &block|
                FileAccess.notify(observer, arguments)
                original.bind(self).call(*arguments, &block)
              end
            end
          end
        end

        def opening(path, mode = "r", *)
          mode = mode.fetch(:mode, "r") if mode.is_a?(Hash)
          flags = mode.is_a?(Integer) ? mode : MODES.fetch(mode.to_s[/\A[^:]*/].delete("btx"), File::RDONLY)
          reading(path) if (flags & ONLY_WRITING).zero?
          writing(path, recreated: (flags & RECREATING).positive?) if (flags & WRITING).positive?
        end

        def making_folder(path)
          Inputs.note_written(Core::EXPAND.call(path), !Core::EXIST.call(path)) if path?(path)
        end

        def reading(path)
          AccessLog.reading(path) if path?(path)
        end

        def writing(path, recreated: true)
          AccessLog.writing(path, recreated) if path?(path)
        end

        # Whether an argument is a path. It goes by the class, since a test double would count a call of `to_path`.
        def path?(object)
          object.is_a?(String) || Core.class_name(object) == "Pathname"
        end
      end
    end
  end
end
