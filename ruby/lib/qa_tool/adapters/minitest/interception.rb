# frozen_string_literal: true

module QATool
  module Adapters
    class Minitest < Base
      # The patches to Minitest, for which it has no public hooks.
      module Interception
        # The reporters that print the report and decide the verdict natively. qa does both.
        CONSOLE_REPORTERS = %w[Minitest::SummaryReporter Minitest::ProgressReporter Rails::TestUnitReporter].freeze

        class << self
          attr_accessor :body, :flag_parser, :reporter

          # Keeps minitest/autorun from running every test again at exit. It cannot be turned off beforehand, as the
          # project must be the one to load Minitest, so its `at_exit` calls the block instead.
          def hold_autorun(&substitute)
            @held = false
            hold = -> { @held = substitute.call }
            Object.send(:define_method, :at_exit) do |&hook|
              file, = hook&.source_location
              file&.end_with?("/minitest.rb") && !file.start_with?(Project::TOOL) ? hold.call : super(&hook)
            end
            Object.send(:private, :at_exit)
          end

          # Restores `at_exit`, and returns whether autorun was held back.
          def release_autorun
            Object.send(:remove_method, :at_exit)
            # rubocop:disable Style/ClassVars
            ::Minitest.class_variable_set(:@@installed_at_exit, true) if defined?(::Minitest::Runnable)
            # rubocop:enable Style/ClassVars
            @held
          end

          # Calls Minitest.run, and yields its reporter and options where it would run the tests.
          def within_run(arguments, flag_parser, recorder)
            self.flag_parser = flag_parser
            ::Minitest.singleton_class.prepend(Run)
            ::Minitest.parallel_executor = InlineExecutor.new
            recorder.show_output
            catch(self) do
              self.body = lambda do |reporter, options|
                recorder.drop_output
                throw self, yield(reporter, options)
              end
              ::Minitest.run(ARGV.replace(arguments))
            end
          end

          # Returns the block of `within_run`, only once, because a suite may call Minitest.run itself.
          def take_body
            body.tap { self.body = nil }
          end
        end

        # Takes over the steps of Minitest.run. It is prepended to Minitest's singleton class.
        module Run
          def process_args(*)
            Interception.body ? Interception.flag_parser.call { super } : super
          end

          def init_plugins(*)
            super
            return unless Interception.body

            reporter.reporters.select! { |one| (one.class.ancestors.map(&:name) & CONSOLE_REPORTERS).empty? }
          end

          # Minitest 6 has the second name.
          %i[__run run_all_suites].each do |name|
            define_method(name) do |reporter, options|
              body = Interception.take_body
              body ? body.call(reporter, options) : super(reporter, options)
            end
          end

          # Announces a test, because Minitest before 5.10 tells no reporter that one is about to run.
          def run_one_method(klass, name)
            Interception.reporter&.announce(klass, name)
            super
          end
        end

        # Runs the tests of `parallelize_me!` one at a time, so that each owns its output and its crash.
        class InlineExecutor
          def start; end

          def shutdown; end

          def size
            1
          end

          def <<(job)
            klass, name, reporter = job
            reporter.prerecord(klass, name)
            reporter.record(run(klass, name))
          end

          private

          def run(klass, name)
            klass.respond_to?(:run_suite) ? klass.new(name).run : ::Minitest.run_one_method(klass, name)
          end
        end
      end
    end
  end
end
