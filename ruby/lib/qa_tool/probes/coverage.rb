# frozen_string_literal: true

require "coverage"
require_relative "journal"
%w[counts sharing].each { |name| require_relative "coverage/#{name}" }

module QATool
  module Probes
    # Tells qa which lines ran in each stretch of a process's life: each test, the hooks between tests, and the
    # rest, which all tests share.
    module Coverage
      # Marks where a unit's hooks begin and end.
      module Units
        private

        def run_unit(*)
          Coverage.close(:shared)
          super
        ensure
          Coverage.close(:hooks)
        end
      end

      # Hooks run only where a class or group begins, so most tests need just one look at the counts.
      module Groups
        def enter(*)
          Coverage.expect_hooks
          super
        end
      end

      class << self
        def start(settings)
          @journal = Journal.new(settings, "coverage")
          @boot = settings.flag?(:first) ? :shared : :reboot
          @counts = Counts.new
          @after_hooks = false
          @children = children_seconds
          uncounted($LOADED_FEATURES.grep(%r{\A/}))
          Sharing.start
          Worker.prepend(Units)
          Recorder.prepend(Groups)
          watch_loading
          listen
        end

        def expect_hooks
          @after_hooks = true
        end

        # Ends a stretch. `during` says what it was, or is the index of its test.
        def close(during)
          return unless Sharing.possible?

          files = @counts.added(Sharing.peek)
          before = @children
          spawned = (@children = children_seconds) > before
          return if files.empty? && !spawned && !during.is_a?(Integer)

          @journal.record(:ran, during.is_a?(Integer) ? { test: during } : during, spawned, files)
        end

        # Runs the block, in which the counts are cleared.
        def clearing
          close(:shared)
          yield
          @counts.added(Sharing.peek)
        end

        # These files may run, and no count will show it.
        def uncounted(paths)
          @journal.record(:uncounted, own(paths))
        end

        def abandon
          @journal.record(:abandoned, true)
        end

        private

        def listen
          loader = Core::PID.call
          at_exit { close(:shared) if Core::PID.call == loader }
          Lifecycle.on(:loaded) do
            close(@boot)
            report_foreign_names
          end
          Lifecycle.on(:forking) { close(:shared) }
          Lifecycle.on(:forked) { @children = children_seconds }
          Lifecycle.on(:test_starting) { start_test }
          Lifecycle.on(:test_finished) { |index| close(index) }
          Lifecycle.on(:worker_stopping) { |worker| report_foreign_names if worker.number == 1 }
          Lifecycle.on(:departing) { close(:shared) }
          Lifecycle.on(:concluding) { report_simplecov_files }
        end

        def start_test
          close(:hooks) if @after_hooks
          @after_hooks = false
        end

        # It grows when a child process is waited for.
        def children_seconds
          times = Core::TIMES.call
          times.cutime + times.cstime
        end

        # A file that is loaded again gets new counts, and the code that it had before is no longer counted.
        def watch_loading
          return unless TracePoint.method_defined?(:instruction_sequence)

          TracePoint.new(:script_compiled) do |point|
            path = point.instruction_sequence.path unless point.eval_script
            uncounted([path]) if path && @counts.forget(path)
          end.enable
        end

        def own(paths)
          paths.select { |path| Project.own?(path) }.map { |path| Project.relative(path) }
        end

        # A new method by one of these names may override what Ruby or a gem calls.
        def report_foreign_names
          names = {}
          lists = %i[instance_methods private_instance_methods].map { |name| Module.instance_method(name) }
          ObjectSpace.each_object(Module) do |type|
            lists.each { |list| list.bind(type).call(false).each { |name| names[name] = true } }
          end
          @journal.record(:foreign_names, names.keys + Object.constants)
        end

        # Where the suite has SimpleCov, its filters and `track_files` say which files are reported.
        def report_simplecov_files
          return unless defined?(::SimpleCov) && ::SimpleCov.respond_to?(:running) && ::SimpleCov.running

          paths = ::Coverage.peek_result.keys + Array(::SimpleCov.tracked_files).flat_map { |glob| Dir[glob] }
          blank = ::SimpleCov.respond_to?(:coverage_criteria) ? { "lines" => [], "branches" => {} } : []
          files = own(paths).map { |path| Project.absolute(path) }.select { |path| File.file?(path) }
          files = ::SimpleCov.filtered(files.map { |path| ::SimpleCov::SourceFile.new(path, blank) })
          @journal.record(:reported, own(files.map(&:filename)))
        rescue StandardError
          nil # A filter of the suite's needed real counts, so qa chooses the files.
        end
      end
    end
  end
end
