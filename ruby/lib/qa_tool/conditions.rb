# frozen_string_literal: true

module QATool
  # Ruby's part in the circumstances that a run can impose on its tests.
  module Conditions
    Lifecycle.on(:booting) do |loader|
      loader.settings.list(:conditions).each { |name| require_relative "conditions/#{name}" }
    end
  end
end
