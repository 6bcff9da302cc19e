# frozen_string_literal: true

module QATool
  # Tells listeners what the suite is about to do to which file. Nothing is wrapped until the first one listens.
  #
  # An access is :check (whether the path exists, or its size), :read, :list, :glob, :write, :append, :mkdir or :remove.
  module FileAccess
    WRITING = File::WRONLY | File::RDWR
    RECREATING = File::TRUNC | File::EXCL
    ONLY_WRITING = File::WRONLY | File::APPEND | RECREATING
    APPENDING = File::APPEND
    MODES = { "r+" => File::RDWR, "w" => File::WRONLY | File::TRUNC, "w+" => File::RDWR | File::TRUNC,
              "a" => File::WRONLY | File::APPEND, "a+" => File::RDWR | File::APPEND }.freeze
    # Each owner's methods, and the call that reports their use. `File.open` and `Kernel#open` call `File#initialize`,
    # so their blocks run with no wrapper on the stack. For that reason too `Dir.chdir` is left alone.
    OBSERVED = [
      [File, %i[initialize], "opening(arguments)"],
      [IO.singleton_class, %i[read binread readlines foreach], "notify(:read, arguments[0])"],
      [IO.singleton_class, %i[write binwrite], "writing(arguments)"],
      [IO.singleton_class, %i[copy_stream], "notify_pair(:read, arguments)"],
      [File.singleton_class, %i[exist? file? directory? size size? mtime], "notify(:check, arguments[0])"],
      [FileTest.singleton_class, %i[exist? file? directory?], "notify(:check, arguments[0])"],
      [File.singleton_class, %i[unlink delete], "notify_each(:remove, arguments)"],
      [File.singleton_class, %i[utime truncate], "notify_each(:write, arguments)"],
      [File.singleton_class, %i[rename], "notify_pair(:remove, arguments)"],
      [File.singleton_class, %i[symlink link], "notify(:write, arguments[1])"],
      [Dir.singleton_class, %i[exist?], "notify(:check, arguments[0])"],
      [Dir.singleton_class, %i[mkdir], "notify(:mkdir, arguments[0])"],
      [Dir.singleton_class, %i[rmdir unlink delete], "notify(:remove, arguments[0])"],
      [Dir.singleton_class, %i[entries children each_child foreach empty?], "notify(:list, arguments[0])"],
      [Dir.singleton_class, %i[glob []], "globbing(arguments)"]
    ].freeze
    @listeners = []

    class << self
      # The listener's `accessing` gets the access, the path as it was given, and whether a write replaces the file.
      def listen(listener)
        OBSERVED.each { |owner, names, call| Wrapper.observe(owner, names, "FileAccess.#{call}") } if @listeners.empty?
        @listeners |= [listener]
      end

      def notify(access, object, recreated: true)
        path = path(object)
        @listeners.each { |listener| listener.accessing(access, path, recreated) } if path
      end

      def notify_each(access, objects)
        objects.each { |object| notify(access, object) }
      end

      # Reports a copy or a move: this access to the first path, and a write to the second.
      def notify_pair(access, paths)
        notify(access, paths[0])
        notify(:write, paths[1])
      end

      def opening(arguments)
        flags = flags(arguments[1])
        notify(:read, arguments[0]) if (flags & ONLY_WRITING).zero?
        return if (flags & WRITING).zero?

        notify(write_access(flags), arguments[0], recreated: (flags & RECREATING).positive?)
      end

      def writing(arguments)
        notify(arguments.size > 2 ? write_access(flags(arguments.last)) : :write, arguments[0])
      end

      def globbing(arguments)
        base = path(option(arguments.last, :base))
        arguments.each do |argument|
          patterns = Array === argument ? argument : [argument] # rubocop:disable Style/CaseEquality -- it may be a double
          patterns.map { |object| path(object) }.compact.each do |pattern|
            notify(:glob, base && !pattern.start_with?("/") ? "#{base}/#{pattern}" : pattern)
          end
        end
      end

      # The argument as a path, or nil. It goes by the class, since a test double would count a call of `to_path`.
      def path(object)
        case object
        when String then object
        when nil, Integer, Hash then nil
        else object.to_s if Core.class_name(object) == "Pathname"
        end
      end

      private

      def write_access(flags)
        (flags & APPENDING).zero? ? :write : :append
      end

      def flags(mode)
        case mode
        when Integer then mode
        when String then MODES[mode] || MODES.fetch(mode[/\A[^:]*/].delete("btx"), 0)
        when Hash then flags(mode[:mode]) | flags(mode[:flags])
        else 0
        end
      end

      def option(options, key)
        case options
        when Hash then options[key]
        end
      end
    end
  end
end
