# frozen_string_literal: true

# The script that the qa binary starts. Its arguments are the path of its channel and, if there is a
# compile cache, that and the list of the files which it lacks.
%w[core project compile_cache].each { |name| require_relative name }

channel, *cache = ARGV.slice!(0..-1)
QATool::CompileCache.start(*cache) unless cache.empty?
require_relative "../qa_tool"

QATool::Loader.new(QATool::Channel.new(channel)).run
