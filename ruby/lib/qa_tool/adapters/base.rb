# frozen_string_literal: true

module QATool
  module Adapters
    # What qa needs of a test framework. An adapter also defines:
    #
    # discover(catalog)::  lists the tests, then yields, and returns what the block does
    # run(indexes)::       runs those tests, telling the recorder; their outermost groups keep the given order
    # framework::          the gem's name, and the features whose absence means that it is not installed
    class Base
      def initialize(loader)
        @loader = loader
        @settings = loader.settings
        @recorder = loader.recorder
        @seed = @settings.integer(:seed)
        @catalog = nil
      end

      # Loads what comes before the test files. Returns the files, if it is the framework that finds them.
      def boot
        @settings.list(:requires).each do |name|
          @loader.loading(name) { require feature(name) } || break
        end
        nil
      end

      def load_files(files)
        files.each { |file| @loader.loading(file) { load_file(file) } }
      end

      def suite_info
        { seed: @seed }
      end

      # Each repetition of a run has its own seed.
      def start_worker(recorder, seed)
        @recorder = recorder
        srand(seed) if seed != @seed && Fork.chosen_seed == @seed
        @seed = seed
      end

      def with_suite_hooks
        yield
      end

      # Whether the framework is willing to run more tests.
      def runnable?
        true
      end

      def start_process; end

      def finish_process; end

      # In the loader, at the end. Returns the exit status.
      def shutdown(command)
        command.integer(:status)
      end

      def check_framework_installed(error)
        name, features = framework
        return unless error.is_a?(LoadError) && features.include?(error.path)

        cure = defined?(Bundler) ? "Add `gem '#{name}'` to the Gemfile" : "Try `gem install #{name}`, or `bundle exec`"
        raise StartupError, "the #{name} gem is not available to Ruby #{RUBY_VERSION} (#{RbConfig.ruby}). #{cure}."
      end

      private

      # `-r` takes a path as well as a name on the load path.
      def feature(name)
        File.file?(name) ? Project.absolute(name) : name
      end

      # A Rakefile may be what loads the framework, and there is none here.
      def load_file(file)
        require Project.absolute(file)
      rescue NameError => e
        raise unless require_framework(e.name)

        retry
      end

      # Runs the block, which parses the framework's flags, and exits if it does not like them.
      def parsing_flags
        yield
      rescue SystemExit, ::OptionParser::ParseError => e
        @recorder.drop_output
        reason = ["exit", ""].include?(e.message) ? @settings.list(:arguments).join(" ") : e.message.lines.first.strip
        raise StartupError.new("#{framework.first} did not accept its flags: #{reason}", usage: true)
      end

      # Slices `items` where the block's value changes, and yields that value with each slice.
      def each_chunk(items, key)
        items.chunk_while { |left, right| key.call(left).equal?(key.call(right)) }.each do |slice|
          yield key.call(slice.first), slice
        end
      end
    end
  end
end
