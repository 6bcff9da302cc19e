# frozen_string_literal: true

module QATool
  # Core methods, saved at boot. Tests stub and replace them, but a saved Method object still calls the original.
  module Core
    CLOCK = Process.method(:clock_gettime)
    MONOTONIC = Process::CLOCK_MONOTONIC
    PID = Process.method(:pid)
    TIMES = Process.method(:times)
    KILL = Process.method(:kill)
    WAIT = Process.method(:wait2)
    TRAP = Signal.method(:trap)
    SRAND = Kernel.method(:srand)
    EXIT = Kernel.method(:exit!)
    EXIST = File.method(:exist?)
    EXPAND = File.method(:expand_path)
    REALPATH = File.method(:realpath)
    OPEN = File.method(:open)
    FOR_FD = IO.method(:for_fd)
    MTIME = File.method(:mtime)
    CLASS = Kernel.instance_method(:class)
    CLASS_NAME = Module.instance_method(:name)

    # Microseconds on the clock that qa and all its processes share.
    def self.now
      CLOCK.call(MONOTONIC, :microsecond)
    end

    def self.class_name(object)
      type = CLASS.bind(object).call
      type = type.superclass until (name = CLASS_NAME.bind(type).call)
      name
    end
  end
end
