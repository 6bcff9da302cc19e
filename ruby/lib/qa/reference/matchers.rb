# frozen_string_literal: true

require_relative "check"

module QATool
  module Reference
    # The `match_reference` matcher for RSpec.
    module Matchers
      # What `match_reference` returns.
      class Matcher
        attr_reader :description, :failure_message

        def initialize(check)
          @check = check
          @description = "match the reference #{check.name.inspect}"
          extend(::RSpec::Matchers::Composable) if defined?(::RSpec::Matchers::Composable)
        end

        def matches?(result)
          @failure_message = @check.complaint_about(result)
          @failure_message.nil?
        end

        # Refuses negation, which would pass whenever the reference was missing.
        def does_not_match?(_result)
          raise ArgumentError, "match_reference cannot be negated. Use `expect(...).to match_reference(...)`."
        end
      end

      private

      def match_reference(name, delta: 0)
        Matcher.new(Check.new(name, caller_locations(1, 1).first, delta))
      end
    end
  end
end
