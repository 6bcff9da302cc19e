# frozen_string_literal: true

module Bench
  # Prints contests as Markdown tables. A ratio above 1 means faster.
  module Table
    HEADINGS = ["runner", "median s", "spread", "vs native", "vs faster peer", "CPU s", "peak MB"].freeze

    class << self
      def of(contest)
        rows = contest.entries.map { |entry| row(contest, entry) }
        wrong = contest.entries.reject { |entry| contest.counted_all?(entry) }.map do |entry|
          "#{entry.runner.name} did not report #{contest.suite.size} tests. It ended:\n" \
            "#{entry.rounds.last.output.lines.last(12).join}"
        end
        ["", "#{contest.suite.name}: #{contest.suite.size} tests", "", *format_rows([HEADINGS, *rows]), *wrong]
      end

      def summary(contests)
        names = contests.first.entries.select { |entry| entry.runner.role == :qa }.map { |entry| entry.runner.name }
        rows = names.map { |name| [name, *%i[native peer].map { |role| ratio(mean(contests, name, role)) }] }
        ["", "Geometric means", "", *format_rows([["runner", "vs native", "vs faster peer"], *rows])]
      end

      private

      def row(contest, entry)
        memory = entry.rehearsal.megabytes.round.to_s
        memory += " (qa #{entry.rehearsal.own_megabytes.round})" if entry.runner.role == :qa
        [entry.runner.name, format("%.3f", entry.median), "#{(entry.spread * 100).round}%",
         *%i[native peer].map { |role| ratio(speedup(contest, entry, role)) },
         format("%.2f", entry.median(:cpu)), memory]
      end

      def speedup(contest, entry, role)
        contest.best(role)&./(entry.median)
      end

      def mean(contests, name, role)
        ratios = contests.map { |contest| speedup(contest, contest.entries.find { |e| e.runner.name == name }, role) }
        ratios.inject(:*)**(1.0 / ratios.size) if ratios.all?
      end

      def ratio(value)
        value ? format("%.2f", value) : "-"
      end

      def format_rows(rows)
        widths = rows.transpose.map { |column| column.map(&:size).max }
        rows = [rows.first, widths.map { |width| "-" * width }, *rows.drop(1)]
        rows.map { |row| "| #{row.zip(widths).map { |cell, width| cell.ljust(width) }.join(" | ")} |" }
      end
    end
  end
end
