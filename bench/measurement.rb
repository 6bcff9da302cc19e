# frozen_string_literal: true

require "tempfile"

module Bench
  # One run of one runner: its seconds on the clock and on a CPU, and what it printed.
  class Measurement
    COUNT = /(\d[\d,]*) (?:examples?|runs?|tests?)[,:]/.freeze

    attr_reader :seconds, :cpu, :output, :megabytes, :own_megabytes

    # Watching memory takes CPU time, so a run that does is not one to time.
    def initialize(runner, folder, measures_memory: false)
      @megabytes = @own_megabytes = 0
      Tempfile.create("qa-bench") do |log|
        time do
          pid = spawn({ "CI" => nil }.merge(runner.environment), *runner.command,
                      chdir: folder, in: File::NULL, out: log, err: log)
          measures_memory ? track_memory(pid) : Process.wait(pid)
        end
        @output = File.read(log.path).scrub.gsub(/\e\[[\d;]*m/, "")
      end
    end

    # A runner ends with its total, or with one line for each worker.
    def reports?(tests)
      counts = output.scan(COUNT).flatten.map { |count| count.delete(",").to_i }.reverse
      (1..counts.size).any? { |lines| counts.first(lines).inject(:+) == tests }
    end

    def process_tree(pid)
      children = Dir["/proc/#{pid}/task/*/children"].flat_map { |list| read(list).split.map(&:to_i) }
      [pid, *children.flat_map { |child| process_tree(child) }]
    end

    def pss(pid)
      read("/proc/#{pid}/smaps_rollup")[/^Pss:\s+(\d+)/, 1].to_i / 1024.0
    end

    private

    def time
      before = readings
      yield
      @seconds, @cpu = readings.zip(before).map { |now, earlier| now - earlier }
    end

    def readings
      [Process.clock_gettime(Process::CLOCK_MONOTONIC), Process.times.cutime + Process.times.cstime]
    end

    # The peak of the proportional set size, which counts a page that forks share once.
    def track_memory(pid)
      until Process.wait(pid, Process::WNOHANG)
        @megabytes = [@megabytes, process_tree(pid).map { |member| pss(member) }.inject(:+)].max
        @own_megabytes = [@own_megabytes, pss(pid)].max
        sleep 0.05
      end
    end

    def read(path)
      File.read(path)
    rescue SystemCallError
      "" # The process has just ended.
    end
  end
end
