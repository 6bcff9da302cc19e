# frozen_string_literal: true

module QATool
  module Integrations
    module SimpleCov
      # Keeps qa's own forks away from SimpleCov 1's hook on `Process._fork`, which its rails profile turns on. The hook
      # would start a report of its own in each fork, with no minimum. The suite's forks still reach it.
      module ForkHook
        # The one place in qa that forks for the suite.
        FOR_THE_SUITE = "/probes/coverage/subprocesses.rb"

        class << self
          def install(hook)
            return unless hook.method_defined?(:_fork)

            original = hook.instance_method(:_fork)
            hook.send(:remove_method, :_fork)
            hook.send(:define_method, :_fork) { ForkHook.own?(caller_locations) ? super() : original.bind(self).call }
          end

          # Whether it is qa that forks. Other gems' hooks may lie between this one and the call.
          def own?(callers)
            path = callers.find { |location| location.base_label != "_fork" }&.path.to_s
            path.start_with?(Project::TOOL) && !path.end_with?(FOR_THE_SUITE)
          end
        end

        Definitions.on("SimpleCov::ProcessForkHook", "/simplecov/process.rb") { |hook| install(hook) }
      end
    end
  end
end
