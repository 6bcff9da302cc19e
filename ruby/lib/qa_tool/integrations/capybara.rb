# frozen_string_literal: true

module QATool
  module Integrations
    # Detects tests that drive a browser. Capybara's server is a thread, which no child could inherit, so qa runs such
    # tests in the workers themselves, and each starts one server and one browser.
    module Capybara
      class << self
        def add_suite_info(info)
          return unless defined?(::Capybara.default_driver) && (browser_examples? || browser_test_cases?)

          info[:costly_start] = "start a server and a browser"
        end

        private

        def browser_by_default?
          ::Capybara.default_driver != :rack_test
        end

        def browser_examples?
          return false unless defined?(::RSpec.world)

          ::RSpec.world.example_groups.flat_map(&:descendant_filtered_examples).any? do |example|
            data = example.metadata
            data[:type] == :system || data[:js] || data[:driver] || uses_default_browser?(example.example_group)
          end
        end

        def browser_test_cases?
          classes = defined?(::Minitest::Runnable) ? ::Minitest::Runnable.runnables : []
          classes.any? do |one|
            (one.respond_to?(:driven_by) || uses_default_browser?(one)) && !one.instance_methods.grep(/\Atest_/).empty?
          end
        end

        def uses_default_browser?(group)
          browser_by_default? && defined?(::Capybara::DSL) && group.include?(::Capybara::DSL)
        end
      end

      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
    end
  end
end
