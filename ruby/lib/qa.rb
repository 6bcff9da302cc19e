# frozen_string_literal: true

# The qa binary has loaded its own copy already.
require_relative "qa_tool/hooks" unless defined?(QATool::Hooks)

# A project that has a `QA` of its own keeps it, and calls QATool::Hooks.
QA = QATool::Hooks unless Object.const_defined?(:QA)
