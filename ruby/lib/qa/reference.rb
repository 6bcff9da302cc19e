# frozen_string_literal: true

require_relative "reference/assertions"
require_relative "reference/matchers"

module QATool
  # Compares a calculation's result with a committed file. It needs neither the qa binary nor any gem.
  module Reference
    cases = []
    cases << ::Minitest::Test if defined?(::Minitest::Test)
    cases << ::Test::Unit::TestCase if defined?(::Test::Unit::TestCase)
    cases.each { |test_case| test_case.include(Assertions) }

    if defined?(::RSpec.configure)
      ::RSpec.configure { |config| config.include(Matchers) }
    elsif cases.none?
      # The framework is still to be loaded, and naming its classes now would make it seem present.
      Object.include(Assertions, Matchers)
    end
  end
end
