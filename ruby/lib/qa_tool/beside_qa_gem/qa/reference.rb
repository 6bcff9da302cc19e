# frozen_string_literal: true

# Where another gem is named `qa`, this folder stands in for qa's own on the load path, and leaves it `require "qa"`.
require_relative "../../../qa/reference"
