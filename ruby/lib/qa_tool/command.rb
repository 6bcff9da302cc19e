# frozen_string_literal: true

module QATool
  # One line from qa: a name, then `key=value` fields, all parted by tabs. A list repeats its key, and a
  # field that is false or empty is a bare key. `protocol/command.rs` lists every command and its keys.
  class Command
    UNESCAPES = { "\\t" => "\t", "\\n" => "\n", "\\\\" => "\\" }.freeze

    attr_reader :name

    def initialize(line)
      @name, *fields = line.chop.force_encoding(Encoding::UTF_8).split("\t")
      @fields = {}
      fields.each do |field|
        key, value = field.split("=", 2)
        values = @fields[key.to_sym] ||= []
        values << value.gsub(/\\[tn\\]/, UNESCAPES) if value
      end
    end

    def [](key)
      list(key).first
    end

    # A key that the command does not have raises KeyError, so that a misspelt one is never taken for false.
    def list(key)
      @fields.fetch(key)
    end

    def flag?(key)
      !list(key).empty?
    end

    def integer(key)
      self[key]&.to_i
    end

    def integers(key)
      self[key].to_s.split(" ").map(&:to_i) # rubocop:disable Style/RedundantArgument -- the suite may set $;
    end
  end
end
