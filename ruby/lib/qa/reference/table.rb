# frozen_string_literal: true

require_relative "cell"

module QATool
  module Reference
    # Converts a result or a file to rows of cells, and rows back to a file.
    #
    # Spreadsheets and editors add and drop blanks at the end of a row and of a file, so there blanks mean
    # nothing, and an empty text or row that does stand there is spelled out.
    module Table
      EMPTY_ROW = "[]"
      UTF_16_MARKS = ["\xFF\xFE".b, "\xFE\xFF".b].freeze
      QUOTED = /\A"(.*)"\z/.freeze

      class << self
        def of(result)
          rows(result).map do |values|
            cells = values.map { |value| Cell.write(value) }
            cells.last == "" ? cells[0...-1] << Cell::MARK : cells
          end
        end

        def generate(rows)
          lines = rows.map { |cells| cells.join("\t") }
          lines[-1] = EMPTY_ROW if lines.last == ""
          lines.map { |line| "#{line}\n" }.join
        end

        def parse(bytes)
          bytes = bytes.encode("UTF-8", "UTF-16", invalid: :replace) if UTF_16_MARKS.include?(bytes[0, 2])
          rows = Cell.scrub(bytes).sub(/\A\uFEFF/, "").split(/\r\n?|\n/).map { |line| cells(line) }
          rows.pop while rows.last == []
          rows.map { |row| row == [EMPTY_ROW] ? [] : row }
        end

        private

        def cells(line)
          cells = line.split("\t").map { |cell| cell[QUOTED, 1]&.gsub('""', '"') || cell }
          cells.pop while cells.last&.strip == ""
          cells
        end

        def rows(result)
          case result
          when String then Cell.bytes(result).each_line("\n").map { |line| line.sub(/\n\z/, "").split("\t", -1) }
          when Hash, Struct then result.to_h.map { |key, value| [key, *values(value)] }
          when Enumerable then records(result.to_a)
          else [[result]]
          end
        end

        # Hashes and structs get a first row of their keys. One that lacks a key has an empty cell there.
        def records(rows)
          return rows.map { |row| values(row) } if rows.empty? || !rows.all? { |row| record?(row) }

          hashes = rows.map(&:to_h)
          keys = hashes.flat_map(&:keys).uniq
          [keys] + hashes.map { |hash| keys.map { |key| hash.fetch(key, "") } }
        end

        def record?(row)
          row.is_a?(Hash) || row.is_a?(Struct) || (defined?(::Data.define) && row.is_a?(::Data))
        end

        def values(row)
          return row.to_h.to_a.flatten(1) if record?(row)

          row.is_a?(Enumerable) && !row.is_a?(Range) ? row.to_a : [row]
        end
      end
    end
  end
end
