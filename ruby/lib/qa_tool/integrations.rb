# frozen_string_literal: true

module QATool
  # What keeps particular gems working as they do natively. Each acts only if the suite uses its gem.
  module Integrations
  end
end

%w[parallel_tests simplecov active_record].each { |name| require_relative "integrations/#{name}" }
