# frozen_string_literal: true

module QATool
  # Tracks the files that loading left open, which every fork inherits.
  module OpenFiles
    GET_FLAGS = 3
    ACCESS_MODE = 3
    @files = []
    @copies = {}

    class << self
      def find
        @files = []
        @copies = { 1 => [], 2 => [] }
        outputs = [1, 2].map { |number| [identity(Core::FOR_FD.call(number, autoclose: false)), number] }
        each_open(ObjectSpace.each_object(IO).to_a) do |io|
          # Only real files: flushing a pipe drops what has been read ahead from it.
          @files << io if io.is_a?(File) && io.stat.file?
          @copies[outputs.assoc(identity(io))&.last]&.push(io) if io.fileno > 2
        end
      end

      # The descriptors that write to the same place as 1 or 2 does, such as that of `STDOUT.dup`.
      def copies_of(descriptor)
        @copies.fetch(descriptor) { [] }.reject(&:closed?).map(&:fileno)
      end

      # Flushes the files. Call it before a fork, which would write the buffered text again, and before `exit!`, which
      # would lose it.
      def flush
        each_open(@files, &:flush)
      end

      # Reopens read-only files in a fork. Forks share a file's position, so reading in one would move it in another.
      def separate
        each_open(@files) do |file|
          next unless (file.fcntl(GET_FLAGS) & ACCESS_MODE) == File::RDONLY

          descriptor = Core::FOR_FD.call(file.fileno, autoclose: false)
          Core::OPEN.call(file.path) do |own|
            own.sysseek(descriptor.sysseek(0, IO::SEEK_CUR))
            descriptor.reopen(own) if File.identical?(own, file)
          end
        end
      end

      private

      def identity(io)
        [io.stat.dev, io.stat.ino]
      end

      def each_open(files)
        files.each do |file|
          begin
            yield file unless file.closed?
          rescue IOError, SystemCallError, TypeError
            next # It was never opened, or is gone.
          end
        end
      end
    end
  end
end
