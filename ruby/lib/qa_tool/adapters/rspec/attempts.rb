# frozen_string_literal: true

module QATool
  module Adapters
    class RSpec < Base
      # Tells the listener of each attempt at an example. It is prepended to RSpec's examples. rspec-retry and the like
      # repeat an example inside an around hook, where RSpec's reporter does not see it.
      module Attempts
        def set_exception(*)
          super.tap { Interception.adapter.listener&.attempt_failed(self) }
        end

        private

        def run_before_example
          Interception.adapter.listener&.attempt_starting(self)
          super
        end
      end
    end
  end
end
