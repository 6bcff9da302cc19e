# frozen_string_literal: true

require_relative "cell"

module QATool
  module Reference
    # Finds the rows and columns in which a result differs from its reference.
    class Comparison
      WIDEST = 100
      NUMBER_IN_TEXT = /(-?#{Cell::DIGITS})/.freeze

      # In a text, the tolerance applies to the numbers within its lines.
      def initialize(expected, actual, delta, is_text)
        @expected = expected
        @actual = actual
        @delta = delta
        @is_text = is_text
      end

      # The differences, each as a lambda that returns its description, since few of them are shown.
      def differences
        # The rows that agree at the end are set aside, so that one row put in does not shift all the rest.
        shared = [@expected.size, @actual.size].min
        tail = @expected.size == @actual.size ? 0 : (1..shared).take_while { |back| same_row?(-back) }.size
        rows = [@expected.size, @actual.size].max - tail
        (0...rows).flat_map { |row| row < shared - tail ? changed_cells(row) : [-> { unpaired(row) }] }
      end

      private

      def same_row?(row)
        changed_cells(row).empty?
      end

      def changed_cells(row)
        expected = @expected[row]
        actual = @actual[row]
        return [] if expected == actual

        columns = (0...[expected.size, actual.size].max).reject { |column| same?(expected[column], actual[column]) }
        columns.map { |column| -> { "#{place(row, column)}: #{change(expected[column], actual[column])}" } }
      end

      def same?(expected, actual)
        return expected == actual if expected == actual || expected.nil? || actual.nil?

        old = Cell.meaning(expected)
        new = Cell.meaning(actual)
        old == new || near?(old, new) || (new.is_a?(Rational) && rounded?(old, actual))
      end

      def near?(old, new)
        apart = @delta.positive? && distance(old, new)
        apart && apart.abs <= @delta
      end

      # Whether `old` is what a spreadsheet keeps of a float.
      def rounded?(old, actual)
        return false unless actual.include?(".") && !actual.end_with?(Cell::EXACT) && actual.to_f.finite?

        old == Cell.number(format("%.#{Cell::KEPT_DIGITS}g", actual.to_f))
      end

      # How far two meanings are apart: for texts, their furthest numbers. Nil if they differ in more than numbers.
      def distance(old, new)
        return new - old if old.is_a?(Rational) && new.is_a?(Rational)

        distance_in_texts(old, new) if @is_text && old.is_a?(String) && new.is_a?(String)
      end

      def distance_in_texts(old, new)
        # Splitting leaves the numbers at the odd places.
        (old_words, olds), (new_words, news) = [old, new].map do |text|
          text.split(NUMBER_IN_TEXT, -1).partition.with_index { |_, index| index.even? }
        end
        return unless old_words == new_words

        olds.zip(news).map { |before, after| Cell.number(after) - Cell.number(before) }.max_by(&:abs)
      end

      def place(row, column)
        headings = @expected.first
        has_heading = row.positive? && headings.size > 1 && headings.all? { |cell| Cell.meaning(cell).is_a?(String) }
        heading = " (#{cut(headings[column])})" if has_heading && headings[column]
        "row #{row + 1}, column #{column + 1}#{heading}"
      end

      def change(expected, actual)
        apart = distance(*[expected, actual].map { |cell| cell && Cell.meaning(cell) })
        amount = " (#{amount(apart)})" if apart&.nonzero?
        # Long texts are shown from just before they part.
        alike = expected && actual ? expected.each_char.zip(actual.each_char).take_while { |a, b| a == b }.size : 0
        from = alike > WIDEST - 20 ? alike - 20 : 0
        "expected #{show(expected, from)}, got #{show(actual, from)}#{amount}"
      end

      def amount(difference)
        difference.denominator == 1 ? format("%+d", difference.numerator) : format("%+.6g", difference.to_f)
      end

      def show(cell, from)
        return "nothing" unless cell

        shown = "#{"..." if from.positive?}#{cut(cell[from..-1])}"
        Cell.meaning(cell).is_a?(String) ? "\"#{shown.sub(/\A#{Cell::MARK}/o, "")}\"" : shown
      end

      def unpaired(row)
        is_extra = @actual.size > @expected.size
        cells = (is_extra ? @actual : @expected)[row]
        "row #{row + 1} is #{is_extra ? "new" : "missing"}: #{cells.empty? ? "an empty row" : cut(cells.join(" | "))}"
      end

      def cut(text)
        text.size > WIDEST ? "#{text[0, WIDEST]}..." : text
      end
    end
  end
end
