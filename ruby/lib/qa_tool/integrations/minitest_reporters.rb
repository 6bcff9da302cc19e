# frozen_string_literal: true

module QATool
  module Integrations
    # Detects the reporters of minitest-reporters that write one file for the whole run. Each worker would overwrite
    # that file with its own share. The JUnit reporter's files for each class never replace one another.
    module MinitestReporters
      WHOLE_RUN = %w[Minitest::Reporters::HtmlReporter Minitest::Reporters::MeanTimeReporter].freeze

      class << self
        def add_suite_info(info)
          return unless defined?(::Minitest::Reporters.reporters)

          reporter = Array(::Minitest::Reporters.reporters).find { |one| whole_run?(one) }
          info[:needs_one_process] ||= "has #{Core.class_name(reporter)} write one file for the whole run" if reporter
        end

        private

        # The JUnit reporter has no reader for its `single_file` option.
        def whole_run?(reporter)
          (reporter.class.ancestors.map(&:name) & WHOLE_RUN).any? ||
            (reporter.instance_variable_defined?(:@single_file) && reporter.instance_variable_get(:@single_file))
        end
      end

      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
    end
  end
end
