# frozen_string_literal: true

module QATool
  module Integrations
    # The first spec of a cop has RuboCop parse its default configuration, which takes longer than most
    # files' specs do. Once a child has needed it, workers parse it before they fork.
    module RuboCop
      # The reader would build it, and so might looking up a constant that is set to be autoloaded.
      def self.configured?
        return false if !defined?(::RuboCop) || ::RuboCop.autoload?(:ConfigLoader)

        defined?(::RuboCop::ConfigLoader) && ::RuboCop::ConfigLoader.instance_variable_defined?(:@default_configuration)
      end

      Warmup.memo("rubocop", method(:configured?)) do
        ::RuboCop::ConfigLoader.default_configuration if defined?(::RuboCop::ConfigLoader)
      end
    end
  end
end
