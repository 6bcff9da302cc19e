# frozen_string_literal: true

require "fileutils"
require "json"

module Bench
  # Writes suites and reports of any size, for script/bench-scale.
  module ScaleInputs
    BASES = { "minitest" => %w[minitest/autorun Minitest::Test],
              "test-unit" => %w[test/unit Test::Unit::TestCase] }.freeze

    class << self
      # Each test file has a source file of its own, which `loading` either requires or autoloads.
      def suite(folder, framework, files, tests, loading)
        (1..files).each do |number|
          name = "Item#{number}"
          write(folder, "lib/item#{number}.rb", "class #{name}\n  def price\n    1\n  end\nend\n")
          head = loading == :autoload ? "autoload :#{name}, 'item#{number}'" : "require 'item#{number}'"
          path = framework == "rspec" ? "spec/item#{number}_spec.rb" : "test/item#{number}_test.rb"
          write(folder, path, "#{head}\n#{test_file(framework, name, tests)}end\n")
        end
      end

      # Each file is one run of the same tests, of which one in a hundred fails.
      def reports(folder, format, files, tests)
        (1..files).each do |number|
          start = (Time.utc(2024) + (number * 60)).strftime("%FT%TZ")
          write(folder, "reports/#{number}.#{format == :junit ? "xml" : "tapj"}", send(format, start, tests))
        end
      end

      private

      def test_file(framework, name, tests)
        if framework == "rspec"
          examples = Array.new(tests) { |index| "  it('costs #{index}') { expect(#{name}.new.price).to eq(1) }\n" }
          return "RSpec.describe '#{name}' do\n#{examples.join}"
        end
        library, base = BASES.fetch(framework)
        methods = Array.new(tests) { |index| "  def test_#{index}\n    assert_equal 1, #{name}.new.price\n  end\n" }
        "require '#{library}'\nclass #{name}Test < #{base}\n#{methods.join}"
      end

      def junit(start, tests)
        cases = Array.new(tests) do |index|
          failure = %(<failure type="KeyError" message="no key">test/item_test.rb:3</failure>) if (index % 100).zero?
          %(<testcase classname="Shop::Item#{index / 100}Test" name="test_the_price_#{index}" ) +
            %(time="0.00#{index % 997}">#{failure}</testcase>\n)
        end
        %(<testsuite name="shop" timestamp="#{start}">\n#{cases.join}</testsuite>\n)
      end

      def tapj(start, tests)
        results = Array.new(tests) do |index|
          test = { type: "test", status: "pass", label: "price #{index}", file: "item#{index / 100}.rb", time: index }
          (index % 100).zero? ? test.merge(status: "fail", exception: { class: "KeyError", message: "no key" }) : test
        end
        documents = [{ type: "suite", start: start, count: tests, rev: 4 }, *results, { type: "final", time: tests }]
        documents.map { |document| "#{JSON.generate(document)}\n" }.join
      end

      def write(folder, path, text)
        FileUtils.mkdir_p(File.dirname("#{folder}/#{path}"))
        File.write("#{folder}/#{path}", text)
      end
    end
  end
end
