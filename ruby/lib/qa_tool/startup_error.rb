# frozen_string_literal: true

module QATool
  # An error that keeps the run from starting. `usage` is true if the command line is at fault, not the installation.
  class StartupError < Exception # rubocop:disable Lint/InheritException -- the project must not rescue it
    attr_reader :usage

    def initialize(message, usage: false)
      super(message)
      @usage = usage
    end
  end
end
