# frozen_string_literal: true

module QATool
  module Integrations
    # Makes test-prof's SAMPLE and SAMPLE_GROUPS choose RSpec's examples before qa lists them. The gem chooses in a
    # `before(:suite)` hook, which a worker runs only after the examples have been handed out.
    module TestProf
      SAMPLING = "/test_prof/recipes/rspec/sample.rb"

      # Samples the examples once they are filtered. It is prepended to RSpec's world.
      module Sampling
        def announce_filters
          super.tap { TestProf.sample }
        end
      end

      # Suite hooks can be added, but not listed or removed.
      def self.sample
        hooks = ::RSpec.configuration.instance_variable_get(:@before_suite_hooks)
        sampling = hooks.select { |hook| hook.block.source_location.to_a.first.to_s.end_with?(SAMPLING) }
        # The hooks draw from the groups whose examples have been counted.
        ::RSpec.world.example_count unless sampling.empty?
        sampling.each { |hook| hooks.delete(hook).block.call }
      end

      Definitions.on("TestProf::RSpecWorldSamplePatch", SAMPLING) do
        ::RSpec::Core::World.prepend(Sampling) if defined?(::RSpec::Core::World)
      end
    end
  end
end
