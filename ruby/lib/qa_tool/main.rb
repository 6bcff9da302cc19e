# frozen_string_literal: true

# The script that the qa binary starts, with the path of its channel as the one argument.
require_relative "../qa_tool"

QATool::Loader.new(QATool::Channel.new(ARGV.shift)).run
