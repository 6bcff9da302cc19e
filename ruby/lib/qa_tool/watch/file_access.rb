# frozen_string_literal: true

module QATool
  module Watch
    # Sees which files Ruby code reads and writes, on the way to the methods that do it.
    module FileAccess
      WRITING = File::WRONLY | File::RDWR

      class << self
        def install
          observe(File, :initialize) { |arguments| opening(*arguments) }
          observe(IO.singleton_class, :read, :binread, :readlines, :foreach) { |(path)| reading(path) }
          observe(IO.singleton_class, :write, :binwrite) { |(path)| writing(path) }
          observe(File.singleton_class, :rename, :unlink, :delete, :utime, :truncate) { |all| writing(*all) }
          observe(File.singleton_class, :symlink, :link) { |(_, path)| writing(path) }
          observe(IO.singleton_class, :copy_stream) { |(from, to)| [reading(from), writing(to)] }
          observe(Dir.singleton_class, :mkdir) { |(path)| Inputs.note_made(Core::EXPAND.call(path)) }
          observe(Kernel, :open) { |arguments| opening(*arguments) }
        end

        # The method itself is the one to complain of a wrong argument.
        def tell(observer, arguments)
          observer.call(arguments)
        rescue StandardError
          nil
        end

        private

        # The method is replaced, since one that is prepended would send the suite's own aliases round in circles.
        def observe(owner, *names, &observer)
          names.each do |name|
            original = owner.instance_method(name)
            hidden = owner.private_method_defined?(name)
            silently do
              owner.send(:define_method, name) do |*arguments, &block|
                FileAccess.tell(observer, arguments)
                original.bind(self).call(*arguments, &block)
              end
            end
            owner.send(:ruby2_keywords, name) if owner.respond_to?(:ruby2_keywords, true)
            owner.send(:private, name) if hidden
          end
        end

        def silently
          verbose = $VERBOSE
          $VERBOSE = nil
          yield
        ensure
          $VERBOSE = verbose
        end

        def opening(path, mode = "r", *)
          mode = mode.fetch(:mode, "r") if mode.is_a?(Hash)
          writes = mode.is_a?(Integer) ? (mode & WRITING).positive? : mode.to_s =~ /\A(?:[wa]|r[bt]?\+)/
          writes ? writing(path) : reading(path)
        end

        def reading(path)
          Journal.reading(path) if path?(path)
        end

        def writing(*paths)
          paths.each { |path| Journal.writing(path) if path?(path) }
        end

        # A test's double would count being asked for its path.
        def path?(object)
          object.is_a?(String) || Core.class_name(object) == "Pathname"
        end
      end
    end
  end
end
