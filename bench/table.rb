# frozen_string_literal: true

module Bench
  # Prints comparisons as Markdown tables. A ratio above 1 means faster.
  module Table
    HEADINGS = ["runner", "median s", "spread", "vs native", "vs faster peer", "CPU s", "peak MB"].freeze
    # The roles that the summary compares qa with, if the runs had them.
    RIVALS = { native: "vs native", peer: "vs faster peer", yjit_peer: "vs faster peer with YJIT" }.freeze

    class << self
      def of(comparison)
        rows = comparison.entries.map { |entry| row(comparison, entry) }
        wrong = comparison.entries.reject { |entry| comparison.counted_all?(entry) }.map do |entry|
          "#{entry.runner.name} did not report #{comparison.suite.size} tests. It ended:\n" \
            "#{entry.rounds.last.output.lines.last(12).join}"
        end
        ["", "#{comparison.suite.name}: #{comparison.suite.size} tests", "", *format_rows([HEADINGS, *rows]), *wrong]
      end

      def summary(comparisons)
        names = comparisons.first.entries.select { |entry| entry.runner.role == :qa }.map { |entry| entry.runner.name }
        roles = RIVALS.keys.select { |role| comparisons.first.best(role) }
        rows = names.map { |name| [name, *roles.map { |role| ratio(mean(comparisons, name, role)) }] }
        ["", "Geometric means", "", *format_rows([["runner", *RIVALS.values_at(*roles)], *rows])]
      end

      private

      def row(comparison, entry)
        memory = entry.warmup.megabytes.round.to_s
        memory += " (qa #{entry.warmup.own_megabytes.round})" if entry.runner.role == :qa
        [entry.runner.name, format("%.3f", entry.median), "#{(entry.spread * 100).round}%",
         *%i[native peer].map { |role| ratio(speedup(comparison, entry, role)) },
         format("%.2f", entry.median(:cpu)), memory]
      end

      def speedup(comparison, entry, role)
        comparison.best(role)&./(entry.median)
      end

      def mean(comparisons, name, role)
        ratios = comparisons.map { |one| speedup(one, one.entries.find { |entry| entry.runner.name == name }, role) }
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
