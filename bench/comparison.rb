# frozen_string_literal: true

require_relative "measurement"
require_relative "runners"
require_relative "suite"

module Bench
  # Runs every runner on one suite in turn, round after round, so that a slow minute is shared by all.
  class Comparison
    # One runner's measurements. `warmup` is the untimed run that gives it a history, and in which memory is measured.
    Entry = Struct.new(:runner, :warmup, :rounds) do
      def median(measure = :seconds)
        values = rounds.map(&measure).sort
        (values[(values.size - 1) / 2] + values[values.size / 2]) / 2
      end

      def spread
        rounds.map(&:seconds).minmax.reverse.inject(:-) / median
      end
    end

    attr_reader :suite, :entries

    def initialize(suite, options)
      @suite = suite
      @options = options
    end

    def run
      suite.list_tests(@options[:qa])
      @entries = Runners.new(suite, @options).all.map { |runner| Entry.new(runner, measure(runner, true), []) }
      @options[:rounds].times do |round|
        entries.rotate(round).each { |entry| entry.rounds << measure(entry.runner, false) }
      end
    end

    def counted_all?(entry)
      entry.rounds.all? { |round| round.reports?(suite.size) }
    end

    def complete?
      entries.all? { |entry| counted_all?(entry) }
    end

    # The median of the quickest runner in that role. A runner that ran other tests does not count.
    def best(role)
      entries.select { |entry| entry.runner.role == role && counted_all?(entry) }.map(&:median).min
    end

    private

    def measure(runner, measures_memory)
      run = -> { Measurement.new(runner, suite.folder, measures_memory: measures_memory) }
      runner.first_run ? without_history(&run) : run.call
    end

    def without_history
      home = File.join(suite.folder, ".qa")
      aside = "#{suite.folder}.history"
      FileUtils.mv(home, aside) if Dir.exist?(home)
      yield
    ensure
      FileUtils.rm_rf(home)
      FileUtils.mv(aside, home) if Dir.exist?(aside)
    end
  end
end
