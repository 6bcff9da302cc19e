# frozen_string_literal: true

module QATool
  # Measures what a unit of tests uses of the machine, from which qa learns whether more workers would help.
  class UnitUsage
    READ = IO.method(:binread)
    SCHEDULE = "/proc/self/schedstat"
    STATUS = "/proc/self/status"

    def initialize
      @start = readings
    end

    # The usage since this object was made, or nil where the system does not tell it.
    def so_far
      return unless @start && (now = readings)

      elapsed, busy, running, queued = now.zip(@start).map { |reading, earlier| reading - earlier }
      # To queue for a CPU is not to wait. Subprocesses and other threads are taken to queue as the main thread does.
      wanting = [busy, running].max * (1 + (queued / [running, 1e-6].max))
      { busy: [busy, running].max, waiting: [elapsed - wanting, 0.0].max,
        bytes: READ.call(STATUS)[/^VmRSS:\s*(\d+)/, 1].to_i * 1024 }
    end

    private

    # In seconds: the clock, the CPU time with subprocesses, and the main thread's time on a CPU and in its queue.
    def readings
      running, queued = READ.call(SCHEDULE).split(" ", 3).map { |nanoseconds| nanoseconds.to_i / 1e9 }
      [Core.now / 1e6, Core::TIMES.call.to_a.inject(:+), running, queued]
    rescue SystemCallError
      nil
    end
  end
end
