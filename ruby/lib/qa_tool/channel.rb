# frozen_string_literal: true

module QATool
  # The named pipes between qa and one loader or worker: commands in, and messages and output out.
  # A worker's children use its channel in turn.
  class Channel
    FLUSHES = [$stdout.method(:flush), $stderr.method(:flush)].freeze

    def initialize(path)
      connect(path)
    end

    # A loader that was kept from an earlier run has closed the pipes of that one.
    def connect(path)
      @path = path
      @pipes = []
      @gets = pipe("commands", "rb").method(:gets)
      @write = pipe("messages", "wb").method(:write)
      @marks = []
      take_ownership
    end

    # From here on this process speaks on the channel, and any fork that a test makes of it does not.
    def take_ownership
      @owner = Core::PID.call
    end

    def owned?
      @owner == Core::PID.call
    end

    def receive
      Command.new(@gets.call("\n") || exit_orphaned)
    end

    def send_message(name, details = {})
      write(%({"#{name}":#{Json.generate(details)}}\n))
    end

    def write(line)
      @write.call(line) if owned?
    rescue Errno::EPIPE
      exit_orphaned
    end

    # Sends descriptors 1 and 2 to qa, which finds the end of each test's output by `marker`.
    def capture(marker)
      @marker = marker
      @marks = { 1 => "stdout", 2 => "stderr" }.map do |descriptor, name|
        output = pipe(name, "wb")
        [descriptor, *OpenFiles.copies_of(descriptor)].each { |copy| redirect(copy, output) }
        output.method(:write)
      end
    end

    def use_terminal
      Core::OPEN.call("/dev/tty", "r+") { |terminal| 3.times { |descriptor| redirect(descriptor, terminal) } }
    end

    # Ends a stretch of output, and tells qa what it belongs to.
    def send_after_output(name, details = {})
      mark
      send_message(name, details)
    end

    def mark
      return unless owned?

      flush
      @marks.each { |write| write.call(@marker) }
    rescue Errno::EPIPE
      exit_orphaned
    end

    def flush
      FLUSHES.each(&:call)
    rescue IOError, SystemCallError
      nil # A test closed its output.
    end

    def close
      @pipes.each(&:close)
    end

    private

    def pipe(name, mode)
      Core::OPEN.call("#{@path}.#{name}", mode).tap do |pipe|
        pipe.sync = true
        @pipes << pipe
      end
    end

    # STDOUT.reopen would also change the class of STDOUT, and drop its singleton methods.
    def redirect(descriptor, target)
      Core::FOR_FD.call(descriptor, autoclose: false).reopen(target)
    end

    # qa is gone, and nothing may outlive it.
    def exit_orphaned
      Core::EXIT.call(70)
    end
  end
end
