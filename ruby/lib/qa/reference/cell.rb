# frozen_string_literal: true

module QATool
  module Reference
    # The text of one value in a reference, in a form that a spreadsheet or an editor saves unchanged.
    module Cell
      DIGITS = /(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,4})?/i.freeze
      NUMBER = %r{\A[-+]?(?:#{DIGITS}r?|\d+/[1-9]\d*r)\z}.freeze
      # A spreadsheet keeps this many digits of a number, but leaves alone one that ends as Ruby's rationals do.
      KEPT_DIGITS = 15
      EXACT = "r"
      WORDS = %w[nil true false nan infinity -infinity []].freeze
      # Put before text that would be taken for a formula, a quotation, a number, a date or one of WORDS.
      MARK = "'"
      OPENING = /\A[-=+@'"]/.freeze
      FIGURES = %r{\A[\d\s\p{Sc}.,:/%()-]*\z}.freeze
      MONTHS = %w[january february march april may june july august september sept october november december].freeze
      DATE_WORD = /#{[*MONTHS, *MONTHS.map { |month| month[0, 3] }].join("|")}|[ap]m|(?<=\d)t(?=\d)/i.freeze
      ESCAPES = { "\\" => "\\\\", "\t" => "\\t", "\n" => "\\n", "\r" => "\\r" }.freeze
      UNESCAPES = ESCAPES.invert.freeze
      # Control characters, a byte order mark, and the space that an editor would trim.
      FRAGILE = /[\\\x00-\x1f\x7f]|\xEF\xBB\xBF| \z/n.freeze
      BYTE_LIKE = [Encoding::BINARY, Encoding::US_ASCII].freeze

      class << self
        def write(value)
          case value
          when nil then "nil"
          when true, false, Float then value.to_s
          when Integer then exact(value.to_s)
          when Rational then value.denominator == 1 ? write(value.numerator) : "#{value}#{EXACT}"
          else decimal?(value) ? exact(value.to_s("F")) : text(value.to_s)
          end
        end

        # The value of a cell: a Rational, so that no digit is lost; one of WORDS as a Symbol; or the bytes of a text.
        def meaning(cell)
          bare = cell.strip
          return number(bare) if NUMBER =~ bare
          return bare.downcase.to_sym if WORDS.include?(bare.downcase)

          escaped = cell.start_with?(MARK) ? cell[1..-1] : cell
          escaped.b.gsub(/\\(?:[\\tnr]|x\h\h)/n) { |escape| UNESCAPES[escape] || escape[2, 2].hex.chr }
        end

        def number(digits)
          Rational(digits.chomp(EXACT).sub(/\.(?!\d)/, "").sub(/(?<!\d)\./, "0."))
        end

        # Converts bytes to valid UTF-8. An invalid byte is written as `\xFF`.
        def scrub(bytes)
          bytes.force_encoding(Encoding::UTF_8).scrub { |invalid| hex(invalid) }
        end

        # The bytes of a string in UTF-8, or as they are if it has none there.
        def bytes(string)
          BYTE_LIKE.include?(string.encoding) ? string.b : string.encode(Encoding::UTF_8).b
        rescue EncodingError
          string.b
        end

        private

        def decimal?(value)
          defined?(::BigDecimal) && value.is_a?(::BigDecimal)
        end

        def exact(number)
          number.chomp(".0").delete("^0-9").sub(/\A0+/, "").size > KEPT_DIGITS ? number + EXACT : number
        end

        def text(string)
          cell = scrub(bytes(string).gsub(FRAGILE) { |fragile| ESCAPES[fragile] || hex(fragile) })
          mistakable?(cell.strip) ? MARK + cell : cell
        end

        def mistakable?(text)
          return true if OPENING =~ text || NUMBER =~ text || WORDS.include?(text.downcase)

          /\d/ =~ text && FIGURES =~ text.gsub(DATE_WORD, "")
        end

        def hex(bytes)
          bytes.unpack("C*").map { |byte| format('\x%02X', byte) }.join
        end
      end
    end
  end
end
