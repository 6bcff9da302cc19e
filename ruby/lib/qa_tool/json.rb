# frozen_string_literal: true

module QATool
  # Writes JSON without the json gem, which tests stub and which refuses invalid UTF-8.
  module Json
    UNSAFE = /["\\\x00-\x1f]/.freeze
    ESCAPES = (0..31).map { |code| [code.chr, format('\u%04x', code)] }.to_h
                     .merge('"' => '\"', "\\" => "\\\\").freeze
    BYTE_LIKE = [Encoding::BINARY, Encoding::US_ASCII].freeze

    class << self
      def generate(value)
        case value
        when String, Symbol then quote(value.to_s)
        when Hash then "{#{value.map { |key, item| "#{quote(key.to_s)}:#{generate(item)}" }.join(",")}}"
        when Array then "[#{items(value)}]"
        when nil then "null"
        else value.to_s
        end
      end

      # Converts a string to valid UTF-8. An invalid byte is written as `\xFF`, as Ruby writes it.
      def text(string)
        return string if string.ascii_only? || (string.encoding == Encoding::UTF_8 && string.valid_encoding?)

        transcode(string).scrub { |bytes| bytes.unpack("C*").map { |byte| format('\x%02X', byte) }.join }
      end

      private

      def transcode(string)
        return string.dup.force_encoding(Encoding::UTF_8) if BYTE_LIKE.include?(string.encoding)

        string.encode(Encoding::UTF_8, undef: :replace)
      rescue EncodingError
        string.dup.force_encoding(Encoding::UTF_8)
      end

      def quote(string)
        string = text(string)
        string = string.gsub(UNSAFE, ESCAPES) if UNSAFE =~ string
        "\"#{string}\""
      end

      # Joins an array's items. Lists of tests hold long arrays of numbers and plain names, which take a faster path.
      def items(array)
        return array.join(",") if array.all? { |item| item.is_a?(Integer) }
        return "\"#{array.join('","')}\"" if plain_strings?(array)

        array.map { |item| generate(item) }.join(",")
      end

      def plain_strings?(array)
        array.all? { |item| item.is_a?(String) && item.ascii_only? } && UNSAFE !~ array.join
      end
    end
  end
end
