# frozen_string_literal: true

require_relative "rails_app"
require_relative "suite"

module Bench
  # Suites of the shapes that test runners find hard.
  module Generated
    NAMES = %w[tiny tiny-rspec giant skewed rails].freeze

    class << self
      # Writes the suite that `word` names, and returns it. Nil if it names none.
      def write(word, scratch)
        name, size = word.split(":")
        return unless NAMES.include?(name)

        framework, files = send(name.tr("-", "_"), *size&.to_i)
        files.each do |path, text|
          FileUtils.mkdir_p(File.dirname(File.join(scratch, name, path)))
          File.write(File.join(scratch, name, path), text)
        end
        Suite.new(word, File.join(scratch, name), framework)
      end

      private

      def tiny(size = 10_000)
        files = (1..size).each_slice(100).map do |numbers|
          tests = numbers.map { |number| "  def test_#{number}\n    assert_equal #{number}, #{number}\n  end\n" }
          ["test/tiny#{numbers.first}_test.rb",
           "require 'minitest/autorun'\nclass Tiny#{numbers.first}Test < Minitest::Test\n#{tests.join}end\n"]
        end
        ["minitest", files.to_h]
      end

      def tiny_rspec(size = 10_000)
        files = (1..size).each_slice(100).map do |numbers|
          spec("tiny#{numbers.first}", numbers.map { |number| "expect(#{number}).to eq(#{number})" })
        end
        ["rspec", files.to_h]
      end

      # One file has nine tenths of the work.
      def giant(size = 1800)
        work = "expect((1..40_000).inject { |sum, number| sum + number }).to be_positive"
        small = (1..10).map { |file| spec("small#{file}", [work] * (size / 90)) }
        ["rspec", [spec("giant", [work] * size), *small].to_h]
      end

      # Neither a file's size nor its name gives its slow test away.
      def skewed(size = 40)
        files = (1..size).map do |file|
          slow = { 7 => 1.5, 23 => 0.5, 38 => 0.5 }[file]
          spec("file#{file}", slow ? ["sleep #{slow}"] : ["sleep 0.002"] * 10)
        end
        ["rspec", files.to_h]
      end

      def rails(size = 60)
        ["rspec", RailsApp.files(size)]
      end

      def spec(name, bodies)
        examples = bodies.each_with_index.map { |body, index| "  it('holds #{index}') { #{body} }\n" }
        ["spec/#{name}_spec.rb", "RSpec.describe '#{name}', order: :random do\n#{examples.join}end\n"]
      end
    end
  end
end
