# frozen_string_literal: true

require "json"

module Compare
  # Reads what a run reported into a map from test id to outcomes. An id has a list, since two tests can share it.
  module Outcomes
    OF_STATUS = { "pass" => "passed", "fail" => "failed", "error" => "failed", "todo" => "skipped",
                  "omit" => "skipped" }.freeze
    # The address in an object's default description, which some suites put in a test's name.
    ADDRESS = /0x\h{8,}/.freeze

    class << self
      def from_record(path)
        results = File.readlines(path).map do |line|
          outcome, id = line.split
          [id.unpack1("m0").force_encoding(Encoding::UTF_8).scrub, outcome]
        end
        by_id(results)
      end

      # A failure outside any test is left out, since the native record has tests alone. The exit status shows it.
      def from_tapj(path)
        lines = File.readlines(path, encoding: Encoding::UTF_8).select { |line| line.end_with?("\n") }
        tests = lines.map { |line| JSON.parse(line) }.select do |document|
          document["type"] == "test" && document.dig("extra", "kind") == "test"
        end
        by_id(tests.map { |test| [test.dig("extra", "id"), OF_STATUS.fetch(test["status"])] })
      end

      private

      def by_id(results)
        results.group_by { |id, _| id.gsub(ADDRESS, "0x") }.transform_values { |same| same.map(&:last).sort }
      end
    end
  end
end
