# frozen_string_literal: true

# script/package builds this in a copy of ruby/, to which it adds LICENSE and, for a platform's gem, the
# binary and its NOTICE. The rest of lib/ is embedded in the binary.
Gem::Specification.new do |spec|
  spec.name = "qa-tool"
  spec.version = File.read(File.expand_path("../Cargo.toml", __dir__))[/^version = "(.+)"/, 1]
  spec.summary = "A fast, parallel test runner for RSpec, Minitest and test-unit that finds flaky tests"
  spec.authors = ["The qa authors"]
  spec.license = "MIT"
  spec.required_ruby_version = ">= 2.3"
  spec.platform = ENV.fetch("GEM_PLATFORM", "ruby")
  # The name belongs to another tool on the public registry, so a push must fail.
  spec.metadata = { "allowed_push_host" => "none", "rubygems_mfa_required" => "true" }

  spec.bindir = "exe"
  spec.executables = ["qa"]
  files = %w[exe/qa lib/qa.rb lib/qa/**/*.rb lib/qa_tool/hooks.rb libexec/qa LICENSE NOTICE]
  spec.files = Dir.chdir(__dir__) { Dir.glob(files) }
end
