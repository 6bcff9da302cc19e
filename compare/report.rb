# frozen_string_literal: true

module Compare
  # A comparison in words.
  class Report
    RUNS = ["first run", "second run"].freeze

    def self.share(comparisons)
      verdicts = comparisons.count { |comparison| comparison.match?(%i[exit test]) }
      "#{comparisons.count(&:match?)} of #{comparisons.size} match; #{verdicts} match in every test and exit status"
    end

    def initialize(name, comparison)
      @name = name
      @comparison = comparison
    end

    def line
      native = @comparison.native_runs.first
      return "ERROR   #{@name}: the native command ran no test (#{native.status})" unless @comparison.compared?
      return "match   #{@name}: #{totals(native)}" if @comparison.match?

      "DIFFERS #{@name}: #{totals(native)}; #{each_run { |name, run| "#{name}: #{counts(run)}" }.join("; ")}"
    end

    def text
      lines = each_run do |name, run|
        differences = @comparison.differences(run).partition { |difference| !difference.noise }.flatten
        ["qa's #{name}: #{totals(run)}", *differences.map { |difference| describe(difference) }]
      end
      [line, *lines, ""].join("\n")
    end

    private

    def each_run(&block)
      RUNS.zip(@comparison.qa_runs).map { |name, run| block.call(name, run) }
    end

    def totals(run)
      outcomes = run.tests.values.flatten
      counts = %w[passed failed skipped].map { |outcome| "#{outcomes.count(outcome)} #{outcome}" }
      [*counts, run.status, format("%.1f CPU s", run.seconds)].join(", ")
    end

    def counts(run)
      kinds = @comparison.differences(run).reject(&:noise).map(&:kind).tally
      words = kinds.map { |kind, count| kind == :exit ? run.status : "#{count} #{kind}#{"s" if count > 1}" }
      words.empty? ? "same" : words.join(", ")
    end

    def describe(difference)
      subject = difference.subject.scrub.gsub(/[[:cntrl:]]/) { |character| character.dump[1..-2] }
      "  #{"noise: " if difference.noise}#{difference.kind} #{subject}: #{difference.native} natively, " \
        "#{difference.qa} under qa"
    end
  end
end
