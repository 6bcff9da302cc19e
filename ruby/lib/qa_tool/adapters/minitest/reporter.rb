# frozen_string_literal: true

module QATool
  module Adapters
    class Minitest < Base
      # The reporter that test classes are given. It passes results to the recorder and to the reporters of plugins.
      class Reporter
        attr_writer :recorder

        def initialize(plugins)
          @plugins = plugins
          @waiting = {}
          @klass = @name = @recorder = nil
          @used = @failed = @hook_failed = false
          Interception.reporter = self
        end

        # Runs the block, which should run the tests of `indexes` (name to index) in `klass`.
        def expect(klass, indexes)
          @klass = klass
          @waiting = indexes.dup
          @hook_failed = false
          yield
          @hook_failed ? @recorder.report_not_run(@waiting.values) : @waiting.each_value { |index| omit(index) }
        ensure
          @klass = @name = nil
        end

        def announce(klass, name)
          return if @name || !klass.equal?(@klass) || !(index = @waiting.delete(name.to_s))

          @name = name.to_s
          @recorder.start(index)
        end

        def prerecord(klass, name)
          @recorder.silently { @plugins.prerecord(klass, name) } if plugins? && @plugins.respond_to?(:prerecord)
          announce(klass, name)
        end

        def record(result)
          # A class that runs its tests in its own way may not have announced this one.
          announce(@klass, result.name)
          status = status_of(result.failure)
          @failed ||= %i[fail error].include?(status)
          @name ? finish(status, result) : record_hook(status, result)
        ensure
          record_in_plugins(result)
        end

        # Has the plugins report, and records an error if one of them fails a run in which every test passed.
        def finish_process
          return unless @used

          @used = false
          @recorder.silently { @plugins.report }
          return if @failed || @plugins.passed?

          names = reporters.reject(&:passed?).map(&:class).join(", ")
          @recorder.hook_failed("a reporter", Failure.plain("Minitest::Assertion", "#{names} failed the run"))
        end

        def reporters
          @plugins.reporters
        end

        def io
          $stdout
        end

        def passed?
          !@failed
        end

        def synchronize
          yield
        end

        private

        def plugins?
          !reporters.empty?
        end

        def record_in_plugins(result)
          return unless plugins?

          @used = true
          @recorder.silently { @plugins.record(result) }
        end

        def finish(status, result)
          @name = nil
          @recorder.finish(status, (failure_of(result) unless status == :pass))
        end

        # Records a failed before_all or after_all, which minitest-hooks reports as a result of that name.
        def record_hook(status, result)
          return if status == :pass

          @hook_failed = status != :todo
          @recorder.hook_failed("#{@klass.name}##{result.name}", failure_of(result)) if @hook_failed
        end

        def omit(index)
          @recorder.start(index)
          @recorder.finish(:omit, Failure.plain("Minitest::Skip", "#{@klass.name} chose not to run it"))
        end

        # The status for a test's first failure, which is the one that Minitest goes by.
        def status_of(failure)
          case failure
          when nil then :pass
          when ::Minitest::Skip then :todo
          when ::Minitest::UnexpectedError then :error
          else :fail
          end
        end

        def failure_of(result)
          Failure.of(*result.failures.map { |one| one.is_a?(::Minitest::UnexpectedError) ? one.error : one })
        end
      end
    end
  end
end
