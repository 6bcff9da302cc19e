# frozen_string_literal: true

require "json"

module Compare
  class UsageError < StandardError; end

  # A checkout, and the two ways to run its suite.
  #
  # An entry of a list has `name`, `framework`, `native` (a line of shell) and `args` (for qa). It may have
  # `directory`, which is where the commands run and starts with the checkout's folder, and `gems`, which replace
  # the project's Gemfile. Its other keys are for the person who makes the checkout.
  class Project
    FRAMEWORKS = %w[rspec minitest test-unit].freeze

    attr_reader :name, :framework, :native, :arguments, :directory, :gems, :checkout

    # The projects of a list that have these names, or all of them if there is no name.
    def self.list(file, checkouts, names)
      entries = JSON.parse(File.read(file))
      raise UsageError, "#{file} is not a list of projects" unless entries.is_a?(Array) && entries.any?(Hash)

      unknown = names - entries.map { |entry| entry["name"] }
      raise UsageError, "#{file} has no project named #{unknown.first}" if unknown.any?

      entries.select { |entry| names.empty? || names.include?(entry["name"]) }.map { |entry| new(entry, checkouts) }
    rescue SystemCallError, JSON::ParserError, KeyError => e
      raise UsageError, "cannot read #{file}: #{e.message}"
    end

    def initialize(entry, checkouts)
      @name, @framework, @native, @arguments = entry.fetch_values("name", "framework", "native", "args")
      @directory = entry.fetch("directory", name)
      @gems = entry.fetch("gems", [])
      @checkout = File.expand_path(directory.split("/").first, checkouts)
      raise UsageError, "#{framework} is not one of #{FRAMEWORKS.join(", ")}" unless FRAMEWORKS.include?(framework)
      raise UsageError, "there is no checkout at #{checkout}" unless Dir.exist?(checkout)
    end
  end
end
