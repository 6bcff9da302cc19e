# frozen_string_literal: true

module QATool
  # The files that loading left open, which every fork inherits.
  module OpenFiles
    GET_FLAGS = 3
    ACCESS_MODE = 3
    @files = []

    class << self
      def find
        @files = ObjectSpace.each_object(File).to_a
      end

      # Before a fork, or it would write the same text again; and before `exit!`, which would lose it.
      def flush
        each_open(&:flush)
      end

      # Forks share a file's position, so one's reading would move another's. Each gets a position of its own.
      def separate
        each_open do |file|
          next unless (file.fcntl(GET_FLAGS) & ACCESS_MODE) == File::RDONLY && file.stat.file?

          descriptor = Channel::FOR_FD.call(file.fileno, autoclose: false)
          Channel::OPEN.call(file.path) do |own|
            own.sysseek(descriptor.sysseek(0, IO::SEEK_CUR))
            descriptor.reopen(own) if File.identical?(own, file)
          end
        end
      end

      private

      def each_open
        @files.each do |file|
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
