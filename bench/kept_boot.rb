# frozen_string_literal: true

require "json"
require_relative "measurement"

module Bench
  # Times targets of any checkout under `qa --keep-boot`, by turns with the native command.
  class KeptBoot
    Native = Struct.new(:command, :environment)
    # The first run boots, and the second preloads what the first one's tests loaded.
    UNTIMED_RUNS = 2
    TICKS_PER_SECOND = 100.0

    # `native` is the command to which a target is added. Nil stands for `bin/rails test` or `rspec`.
    def initialize(binary, folder, native)
      @binary = binary
      @folder = folder
      @native = native
    end

    def report(targets, rounds:)
      puts "| target | native, ms | its CPU | --keep-boot, ms | its CPU | first result, ms | less its own time | " \
           "times as fast |", "|---|--:|--:|--:|--:|--:|--:|--:|"
      targets.each { |target| puts "| #{[target, *row(target, rounds)].join(" | ")} |" }
    ensure
      qa("boot", "stop", &:read)
    end

    private

    def row(target, rounds)
      UNTIMED_RUNS.times { kept(target) }
      runs = Array.new(rounds) { native(target) + kept(target) }
      medians = runs.transpose.map { |seconds| (seconds.sort[rounds / 2] * 1000).round }
      medians << medians[0].fdiv(medians[2]).round(1)
    end

    def native(target)
      command = @native || (target.include?("_spec.rb") ? %w[rspec] : %w[bin/rails test])
      run = Measurement.new(Native.new([*command, target], {}), @folder)
      $?.success? ? [run.seconds, run.cpu] : abort(run.output)
    end

    # The seconds of the run, of its CPU, until its first result, and until that result less the test's duration.
    def kept(target)
      checkpoints = JSON.parse(qa("boot", "status", "--format=json", &:read))["checkpoints"]
      cpu_before = cpu(checkpoints)
      began = now
      first = qa("--keep-boot", "--format=tapj", "--quiet", target) { |results| first_result(results) }
      abort "script/bench-watch: qa did not pass #{target}" unless first && $?.success?

      [now - began, cpu(checkpoints) - cpu_before, first[0] - began, first[0] - began - first[1]]
    end

    # The time at which the first result came, and the test's duration.
    def first_result(results)
      line = results.each_line.find { |one| JSON.parse(one)["type"] == "test" }
      [now, JSON.parse(line).dig("extra", "duration")].tap { results.read } if line
    end

    # The checkpoints are no children of this process, so their forks' time is read from /proc.
    def cpu(checkpoints)
      files = Dir.glob(checkpoints.map { |checkpoint| "/proc/#{checkpoint["pid"]}/stat" })
      ticks = files.flat_map { |file| File.read(file).split(") ").last.split[11, 4] }
      (ticks.map(&:to_i).inject(0, :+) / TICKS_PER_SECOND) + Process.times.cutime + Process.times.cstime
    end

    def qa(*words, &block)
      IO.popen({ "CI" => nil }, [@binary, *words], chdir: @folder, in: File::NULL, err: File::NULL, &block)
    end

    def now
      Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
