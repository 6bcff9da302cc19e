# frozen_string_literal: true

require "ripper"

module Bench
  # Seeded one-line changes to a project's sources. Any line of code is as likely as any other, whether it is a
  # constant, a `def`, part of a heredoc or a line that no test runs.
  class Mutations
    Change = Struct.new(:file, :line, :kind, :source)

    PAIRS = [%w[== !=], %w[< >=], %w[> <=], %w[+ -], %w[+= -=], %w[&& ||], %w[and or], %w[true false], %w[if unless],
             %w[while until], %w[=~ !~]].freeze
    OPPOSITES = PAIRS.to_h.merge(PAIRS.to_h.invert, "nil" => "false", "||=" => "&&=").freeze

    def initialize(project, seed)
      @random = Random.new(seed)
      files = Dir.glob("{lib,app}/**/*.rb", base: project).sort
      @sources = files.map { |file| [file, File.readlines(File.join(project, file))] }.to_h
      @places = @sources.flat_map do |file, lines|
        lines.each_index.reject { |index| lines[index].match?(/\A\s*(#|end\s*\z|\z)/) }.map { |index| [file, index] }
      end
    end

    # Returns `count` changes. Each is on another line, and is valid Ruby.
    def take(count)
      @places.shuffle(random: @random).lazy.map { |file, index| change(file, index) }.select(&:itself).first(count)
    end

    private

    def change(file, index)
      lines = @sources[file]
      variants(lines, index).shuffle(random: @random).each do |kind, text|
        source = [*lines.take(index), text, *lines.drop(index + 1)].join
        return Change.new(file, index + 1, kind, source) if Ripper.sexp(source)
      end
      nil
    end

    def variants(lines, index)
      text = lines[index]
      tokens = Ripper.lex(lines.join).select { |(line, _), *| line == index + 1 }
      swaps = tokens.flat_map { |(_, column), type, token| swap(text, column, type, token) }
      [["delete", ""], ["insert", "raise 'inserted'\n#{text}"], *swaps]
    end

    def swap(text, column, type, token)
      other = replacement(type, token)
      other ? [["swap", text.byteslice(0, column) + other + text.byteslice((column + token.bytesize)..-1).to_s]] : []
    end

    def replacement(type, token)
      return if token.chomp.include?("\n")

      case type
      when :on_op, :on_kw then OPPOSITES[token]
      when :on_int then (Integer(token) + 1).to_s
      when :on_tstring_content then "x#{token}"
      when :on_ident, :on_ivar, :on_const, :on_label then token.sub(/\w+/) { |name| "#{name}x" }
      end
    end
  end
end
