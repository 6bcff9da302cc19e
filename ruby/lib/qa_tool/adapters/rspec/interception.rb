# frozen_string_literal: true

module QATool
  module Adapters
    class RSpec < Base
      # The patches to RSpec, for which it has no public hooks. Each leaves alone any other configuration than the run's
      # own, since some suites run RSpec inside their examples.
      module Interception
        class << self
          attr_reader :adapter

          def install(adapter)
            @adapter = adapter
            ::RSpec::Core::Formatters::Loader.prepend(Formatters)
            ::RSpec::Core::Formatters::DeprecationFormatter::DelayedPrinter.prepend(Deprecations)
            ::RSpec::Core::Example.prepend(Attempts)
            ::RSpec::Core::Reporter.prepend(Errors)
            ::RSpec::Core::ConfigurationOptions.prepend(OptionsFile)
          end

          def ours?(reporter)
            reporter.instance_variable_get(:@configuration).equal?(adapter.configuration)
          end
        end

        # Disables RSpec's formatters, whose reports qa's replaces. Every worker would overwrite a formatter's file, and
        # opening the file empties it, so such a formatter is never made.
        module Formatters
          BUILT_IN = /\A(?:[pdhjf]|progress|doc\w*|html|json|failures|RSpec::Core::Formatters::\w+)\z/.freeze

          def add(formatter, *outputs)
            name = formatter.to_s if [String, Symbol, Class].any? { |type| formatter.is_a?(type) }
            return super if name.nil? || !Interception.ours?(reporter)
            return super(formatter, *Deprecations.shared(*outputs)) if name.end_with?("::DeprecationFormatter")

            path = qa_path(outputs.first)
            return qa_divert(name, path) if path

            # The project's own formatters may do more than print.
            super(formatter, File.open(File::NULL, "w")) unless BUILT_IN =~ name
          end

          private

          def qa_path(output)
            output = output.output if output.respond_to?(:output)
            path = output.is_a?(File) ? output.path : (output.to_s unless output.nil? || output.respond_to?(:puts))
            path unless path.to_s.start_with?("/dev/")
          end

          def qa_divert(name, path)
            adapter = Interception.adapter
            return adapter.junit = Project.absolute(path) if name =~ /junit/i

            adapter.recorder.note(:warning, "#{path} is not written, because workers would overwrite each other's " \
                                            "#{name} output. Try --save-junit or --save-tapj.")
          end
        end

        # Gets the exception of an error outside an example, which formatters receive only as text.
        module Errors
          def notify_non_example_exception(exception, context)
            return super unless Interception.ours?(self)

            ::RSpec.world.non_example_failure = true
            Interception.adapter.failed_outside_examples(exception, context)
          end
        end

        # Strips a byte order mark from .rspec. RSpec would take it and the first option for a file name, and drop them.
        module OptionsFile
          private

          def options_file_as_erb_string(path)
            text = super
            text.b.start_with?("\uFEFF".b) ? text.byteslice(3..-1) : text
          end
        end
      end
    end
  end
end
