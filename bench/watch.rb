# frozen_string_literal: true

require "json"
require "open3"
require_relative "generated"
require_relative "measurement"

module Bench
  # Saves files of the Rails app under `qa rspec --watch`, and times each first result against a cold `rspec FILE`.
  class Watch
    # What is saved, and the spec file that a cold `rspec` would be given for it.
    SAVES = {
      "a model" => ["app/models/item%d.rb", "spec/models/item%d_spec.rb"],
      "a model spec" => ["spec/models/item%d_spec.rb"] * 2,
      "a request spec" => ["spec/requests/item%ds_spec.rb"] * 2
    }.freeze
    Cold = Struct.new(:command, :environment)

    def initialize(binary, folder, resources)
      @binary = binary
      @folder = folder
      @resources = resources
      @saves = 0
    end

    def report(rounds:, saves:)
      command = [@binary, "rspec", "--watch", "--format=tapj", "--quiet"]
      Open3.popen2({ "CI" => nil }, *command, chdir: @folder, err: File::NULL) do |keys, results, process|
        @results = results
        await("final")
        report_speed(rounds)
        report_growth(process.pid, saves)
        keys.write("q")
      end
    end

    private

    def report_speed(rounds)
      puts "| saved | first result, ms | slowest, ms | cold `rspec FILE`, ms | times sooner |", "|---|---|---|---|---|"
      SAVES.each do |title, (file, spec)|
        pairs = Array.new(rounds) { |round| [save(file), cold(format(spec, (round % @resources) + 1))] }
        warm, cold = pairs.transpose.map { |times| times.map { |seconds| (seconds * 1000).round }.sort }
        cells = [title, warm[rounds / 2], warm.last, cold[rounds / 2], cold[rounds / 2].fdiv(warm[rounds / 2]).round(1)]
        puts "| #{cells.join(" | ")} |"
      end
    end

    def report_growth(pid, saves)
      puts "", "| saves | processes | their MB | of which qa | qa's open files |", "|---|---|---|---|---|"
      (1..saves).each do |count|
        save(SAVES.values[count % SAVES.size].first)
        next unless count == 1 || (count % [saves / 4, 1].max).zero?

        sleep 1 # For the processes of the run to be gone.
        sizes = @cold.process_tree(pid).map { |member| @cold.pss(member) }
        cells = [count, sizes.size, sizes.inject(:+).round, sizes.first.round(1), Dir["/proc/#{pid}/fd/*"].size]
        puts "| #{cells.join(" | ")} |"
      end
    end

    # Saves a file by a rename, as editors do. Returns the seconds until the first result.
    def save(pattern)
      sleep 0.3 # Nobody saves the moment that a run ends.
      path = File.join(@folder, format(pattern, ((@saves += 1) % @resources) + 1))
      File.write("#{path}~", "#{File.read(path)}# save #{@saves}\n")
      began = now
      File.rename("#{path}~", path)
      await("test")
      (now - began).tap { await("final") }
    end

    def cold(spec)
      @cold = Measurement.new(Cold.new(["rspec", spec], {}), @folder)
      @cold.output.include?(" 0 failures") ? @cold.seconds : abort(@cold.output)
    end

    def await(type)
      loop do
        document = JSON.parse(@results.gets || abort("script/bench-watch: qa has ended"))
        abort "script/bench-watch: #{document}" unless [nil, "pass"].include?(document["status"])
        return if document["type"] == type

        abort "script/bench-watch: a save ran no test" if document["type"] == "final"
      end
    end

    def now
      Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
