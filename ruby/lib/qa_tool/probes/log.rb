# frozen_string_literal: true

module QATool
  module Probes
    # A probe's log file, which all of a run's processes append to and qa reads as it grows. Each record is one write,
    # so records never mix, and a process that is killed has lost none.
    class Log
      def initialize(settings, name)
        @write = Core::OPEN.call("#{settings[:folder]}/#{name}", "ab").method(:syswrite)
      end

      def record(kind, *fields)
        write(kind, fields.map { |field| Json.generate(field) }.join(","))
      end

      # Writes a record whose fields are JSON already.
      def write(kind, fields)
        @write.call(%({"#{kind}":[#{Core::PID.call},#{fields}]}\n))
      rescue IOError, SystemCallError
        nil # A test closed every file, or the disk is full. Neither is for a probe to report.
      end
    end
  end
end
