# frozen_string_literal: true

require_relative "check"

module QATool
  module Reference
    # The `assert_reference` assertion for Minitest and test-unit.
    module Assertions
      private

      def assert_reference(name, result, message = nil, delta: 0)
        complaint = Check.new(name, caller_locations(1, 1).first, delta).complaint_about(result)
        text = [message, complaint].compact.join("\n")
        # test-unit's `assert` would add that false is not true.
        respond_to?(:assert_block) ? assert_block(text) { complaint.nil? } : assert(complaint.nil?, text)
      end
    end
  end
end
