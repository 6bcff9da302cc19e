# frozen_string_literal: true

module QATool
  module Integrations
    # Restarts the debug gem's thread in a fork, which would otherwise wait for it at its next `require` or breakpoint.
    # The gem does so itself only where it can hook `Process._fork`, as its version in Ruby 3.1 cannot.
    module DebugGem
      def self.revive
        session = ::DEBUGGER__::SESSION if defined?(::DEBUGGER__::SESSION)
        return unless session&.active? && session.instance_variable_get(:@session_server)&.alive? == false

        session.activate(on_fork: true)
      end

      Lifecycle.on(:forked) { revive }
      Lifecycle.on(:resumed) { revive }
    end
  end
end
