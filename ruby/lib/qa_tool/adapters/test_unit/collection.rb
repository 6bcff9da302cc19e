# frozen_string_literal: true

module QATool
  module Adapters
    class TestUnit < Base
      # Collects the tests that the project's own collector would. A collector that loads a folder finds nothing once qa
      # has loaded the files, and natively it leaves out the classes that were defined before them.
      class Collection
        RUNNER_SCRIPTS = "{.,test}/*run*.rb"
        COLLECTS_FOLDER = /^[^#\n]*AutoRunner\.run[( ]\s*true/.freeze

        # Make it when the helpers have loaded, and before the test files do.
        def initialize
          @helpers_classes = defined?(::Test::Unit::TestCase::DESCENDANTS) ? classes.dup : []
        end

        # Replaces the collector of an AutoRunner, which has no reader for it, unless it is a plug-in's.
        def install(runner, recorder)
          descendant, *loading = %i[descendant load dir].map { |name| runner.class.collector(name) }
          own = runner.instance_variable_get(:@collector)
          return unless loading.include?(own) || (own == descendant && !@helpers_classes.empty? && runner_script?)

          note_left_out(recorder)
          runner.collector = ->(_) { without_helpers_classes { descendant.call(runner) } }
        end

        private

        def classes
          ::Test::Unit::TestCase::DESCENDANTS
        end

        def runner_script?
          Dir.chdir(Project::ROOT) do
            Dir[RUNNER_SCRIPTS].any? { |file| File.file?(file) && COLLECTS_FOLDER =~ File.binread(file) }
          end
        end

        def note_left_out(recorder)
          names = @helpers_classes.select { |klass| klass.instance_methods(false).grep(/\Atest./).any? }.map(&:name)
          return if names.empty?

          recorder.note(:info, "test-unit's folder collector leaves out classes that are defined before the test " \
                               "files load, and so does qa: #{names.join(", ")}")
        end

        def without_helpers_classes
          all = classes.dup
          classes.replace(all - @helpers_classes)
          yield
        ensure
          classes.replace(all | classes)
        end
      end
    end
  end
end
