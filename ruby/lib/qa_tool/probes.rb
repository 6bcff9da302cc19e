# frozen_string_literal: true

module QATool
  # What watches the tests while they run. A probe that was not asked for is not even loaded.
  module Probes
    Lifecycle.on(:booting) do |loader|
      loader.settings.list(:probes).each { |name| require_relative "probes/#{name}" }
    end
  end
end
