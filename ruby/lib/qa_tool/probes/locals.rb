# frozen_string_literal: true

%w[capture capture_store stack_reader return_reader interrupts secrets inspector sandbox].each do |name|
  require_relative "locals/#{name}"
end

module QATool
  module Probes
    # Captures the local variables on the stack wherever an exception is raised, and turns them into text if it is
    # reported. None of the project's code is called before the test's outcome is known.
    module Locals
      NO_FIDDLE = "failures show few local variables, because Fiddle %s. " \
                  "--errors-capture-locals finds them in a slower way, and =false turns them off."

      # Captures the failures that RSpec's `aggregate_failures` collects without raising them.
      module Aggregation
        def call(failure, *)
          Locals.note(failure)
          super
        end
      end

      class << self
        def start(settings)
          @insisted = settings.flag?(:insist_on_locals)
          @timeout = settings.integer(:inspect_microseconds)
          @captures = CaptureStore.new
          @reader = @reader_error = nil
          Interrupts.trace_raises { |point| @captures.add(point.raised_exception, point) }
          release_before_collections
          Backtrace.locals = self
        end

        # Chooses the reader after loading, when it is known which version of Fiddle the suite wants for itself.
        def finish_loading
          @captures.reader = @reader = reader
          ::RSpec::Expectations::FailureAggregator.prepend(Aggregation) if aggregates?
        end

        def note(exception)
          @captures.add(exception, nil)
        end

        def releasing(_receiver, _arguments)
          @captures.each(&:release)
          yield
        end

        def finish_test(status, recorder)
          @captures.sweep
          recorder.note(:info, format(NO_FIDDLE, @reader_error)) if @reader_error && %i[fail error].include?(status)
        end

        # For each line of the backtrace, its variables by name, or nil. `source` is an exception, a thread or nil.
        def for_backtrace(lines, source)
          captures = source.is_a?(Thread) ? capture_thread(source) : @captures.of(source, lines)
          inspect_values(captures.reject(&:inspected?))
          captures.each_with_object([]) { |capture, locals| capture.fill(locals, lines) }
        rescue StandardError, SystemStackError
          []
        end

        private

        def reader
          RUBY_VERSION >= "3" ? StackReader.new : ReturnReader.new
        rescue StandardError, LoadError => e
          return ReturnReader.new if @insisted

          @reader_error = "could not be loaded (#{e.message})"
          nil
        end

        # Captures a thread's variables at a timeout. There is no time to call `inspect`, and only the running thread
        # can be read.
        def capture_thread(thread)
          return [] unless @reader && thread.equal?(Thread.current)

          [Capture.new(nil, nil, @reader.read).tap { |capture| capture.inspect_with(Inspector.new) }]
        end

        def aggregates?
          defined?(::RSpec::Expectations) && ::RSpec::Expectations.const_defined?(:FailureAggregator)
        end

        # Turns the variables into text. The first pass only finds the secrets, and the objects that have their own
        # `inspect`.
        def inspect_values(captures)
          first_pass = Inspector.new
          captures.each { |capture| capture.each_scope { |scope| first_pass.variables(scope) } }
          texts = Sandbox.new(@timeout).inspect_all(first_pass.opaque)
          inspector = Inspector.new(first_pass.secrets, texts)
          captures.each { |capture| capture.inspect_with(inspector) }
        end

        # Releases the captures when a test collects garbage, since it expects its objects to be freed.
        def release_before_collections
          { GC.singleton_class => :start, GC => :garbage_collect,
            ObjectSpace.singleton_class => :garbage_collect }.each do |owner, name|
            Probes.wrap(owner, name, "Locals.releasing")
          end
        end
      end

      Lifecycle.on(:loaded) { finish_loading }
      Lifecycle.on(:worker_starting) do |worker|
        Lifecycle.on(:test_finished) { |_, status| finish_test(status, worker.recorder) }
      end
    end
  end
end
