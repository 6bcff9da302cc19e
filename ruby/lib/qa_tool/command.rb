# frozen_string_literal: true

module QATool
  # One line from qa: a name, then `key=value` fields, all parted by tabs. A list repeats its key.
  class Command
    UNESCAPES = { "\\t" => "\t", "\\n" => "\n", "\\\\" => "\\" }.freeze

    attr_reader :name

    def initialize(line)
      @name, *fields = line.chop.force_encoding(Encoding::UTF_8).split("\t")
      @fields = {}
      fields.each do |field|
        key, value = field.split("=", 2)
        (@fields[key.to_sym] ||= []) << value.gsub(/\\[tn\\]/, UNESCAPES)
      end
    end

    def [](key)
      list(key).first
    end

    def list(key)
      @fields.fetch(key) { [] }
    end

    def flag?(key)
      @fields.key?(key)
    end

    def integer(key)
      self[key]&.to_i
    end

    def integers(key)
      self[key].to_s.split(" ").map(&:to_i) # rubocop:disable Style/RedundantArgument -- the suite may set $;
    end
  end
end
