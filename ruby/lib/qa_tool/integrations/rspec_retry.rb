# frozen_string_literal: true

module QATool
  module Integrations
    # Records each attempt that fails under rspec-retry, so that a pass on retry shows as flaky. The gem runs an example
    # again inside an around hook, where RSpec's reporter does not see it.
    module RSpecRetry
      # Records a failed attempt. It is prepended to RSpec's examples, and the gem calls this method before each
      # attempt.
      module Attempts
        def clear_exception
          RSpecRetry.record(exception) if exception && equal?(::RSpec.current_example)
          super
        end
      end

      class << self
        def install(adapter)
          return unless defined?(::RSpec::Retry) && adapter.respond_to?(:configuration)
          return unless ::RSpec::Core::Example.method_defined?(:clear_exception)

          @adapter = adapter
          ::RSpec::Core::Example.prepend(Attempts)
        end

        def record(exception)
          recorder = @adapter.recorder
          recorder.retried(*Adapters::RSpec::Listener.result_of(exception)) if recorder.current
        end
      end

      Lifecycle.on(:loaded) { |loader| install(loader.adapter) }
    end
  end
end
