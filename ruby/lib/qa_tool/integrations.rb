# frozen_string_literal: true

module QATool
  # What keeps particular gems working as they do natively. Each acts only if the suite uses its gem.
  module Integrations
  end
end

# They act in this order at each moment.
%w[
  worker_slots parallel_tests simplecov active_record rails suite_hooks capybara rspec_retry rubocop
].each { |name| require_relative "integrations/#{name}" }

# What a hook puts in the suite's database must be there when it is copied.
QATool::Lifecycle.on(:preparing) do |_, command|
  QATool::Integrations::SuiteHooks.before_run
  QATool::Integrations::ActiveRecord::Copies.prepare
  QATool::Integrations::Rails.prepare(command)
end
