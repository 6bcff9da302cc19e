# frozen_string_literal: true

require "optparse"
require "tmpdir"
require_relative "comparison"
require_relative "project"
require_relative "report"
require_relative "workspace"

module Compare
  # Reads script/compare's arguments, and compares each project that they name.
  class CommandLine
    USAGE = <<~TEXT
      Usage: script/compare --qa PATH --native COMMAND CHECKOUT FRAMEWORK [-- QA ARGUMENT...]
             script/compare --qa PATH --list FILE --checkouts FOLDER [NAME...]

      Runs a suite with its native command and twice under qa, in copies that have no network but loopback.
      Lists the tests, exit statuses and files that differ. Exits 1 if any do, and 2 on a mistake in the arguments.

        script/compare --qa target/release/qa --native 'rake test' ../shop minitest -- -I test/support
        script/compare --qa target/release/qa --list compare/projects.json --checkouts ../checkouts

    TEXT

    def initialize(arguments)
      @options = { timeout: 600 }
      @words = parser.parse(arguments, into: @options)
      @projects = @options[:list] ? listed_projects : [given_project]
      @qa = File.expand_path(option(:qa))
      raise UsageError, "#{@qa} is not a program" unless File.file?(@qa) && File.executable?(@qa)
    rescue OptionParser::ParseError, UsageError => e
      warn "script/compare: #{e.message}. Try --help."
      exit 2
    end

    def run
      $stdout.sync = true
      comparisons = @projects.map { |project| compare(project) }
      puts Report.share(comparisons) if @options[:list]
      comparisons.all?(&:match?)
    end

    private

    def parser
      OptionParser.new(USAGE) do |parser|
        parser.on("--qa PATH", "The binary")
        parser.on("--native COMMAND", "The line of shell that runs the checkout's suite without qa")
        parser.on("--list FILE", "A JSON list of projects, each of which gets one line")
        parser.on("--checkouts FOLDER", "Where the list's projects are")
        parser.on("--save FOLDER", "Keep each project's differences, and the output of its runs")
        parser.on("--timeout SECONDS", Integer, "End a run that takes longer (600)")
      end
    end

    def option(name)
      @options.fetch(name) { raise UsageError, "--#{name} is missing" }
    end

    def given_project
      checkout, framework, *arguments = @words
      raise UsageError, "name a checkout and a framework" unless framework

      parent, name = File.split(File.expand_path(checkout))
      entry = { "name" => name, "framework" => framework, "native" => option(:native), "args" => arguments }
      Project.new(entry, parent)
    end

    def listed_projects
      Project.list(option(:list), option(:checkouts), @words)
    end

    def compare(project)
      Dir.mktmpdir("compare") do |scratch|
        saved = @options[:save] && File.expand_path(project.name, @options[:save])
        workspace = Workspace.new(project, File.realpath(scratch), saved || scratch, @options[:timeout])
        comparison = Comparison.run(workspace, @qa)
        report = Report.new(project.name, comparison)
        File.write(File.join(saved, "differences.txt"), report.text) if saved
        puts @options[:list] ? report.line : report.text
        comparison
      end
    end
  end
end
