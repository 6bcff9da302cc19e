# frozen_string_literal: true

require "coverage"
require_relative "log"
%w[accesses compilations counts foreign_names multiplexer page page_reader peek_reader simplecov_files
   subprocesses table].each do |name|
  require_relative "coverage/#{name}"
end

module QATool
  module Probes
    # Records which lines ran in each interval of a process's life: each test, the hooks between tests, and the rest,
    # which all tests share.
    module Coverage
      # Marks where a unit's hooks begin and end.
      module Units
        private

        def run_unit(*)
          Coverage.end_interval(:shared)
          super
        ensure
          Coverage.end_interval(:hooks)
        end
      end

      # Marks the start of a class or group. Hooks run only there, so most tests need just one read of the counts.
      module Groups
        def enter(*)
          Coverage.expect_hooks
          super
        end
      end

      class << self
        def start(settings)
          @log = Log.new(settings, "coverage")
          @boot = settings.flag?(:first) ? :shared : :reboot
          @counts = Counts.new
          CompileCache.own_coverage = true
          @after_hooks = false
          @features = @in_flight = 0
          @folder = settings[:folder]
          # Bootsnap's compiled files have no counts, and it cannot tell that they are wanted.
          ENV["DISABLE_BOOTSNAP_COMPILE_CACHE"] = "1"
          Accesses.start(settings)
          Subprocesses.start
          Multiplexer.start
          Worker.prepend(Units)
          Recorder.prepend(Groups)
          Compilations.listen { |path| compiled(path) }
          listen
        end

        def expect_hooks
          @after_hooks = true
        end

        # Records the lines that ran since the last call. `during` is the kind of interval, or the index of its test.
        def end_interval(during)
          return unless Multiplexer.possible?

          files = @counts.added
          check_features
          spawned = Subprocesses.any?
          accesses = Accesses.take.each { |kind, paths| @log.record(:accessed, kind, paths) }
          return if files.empty? && accesses.empty? && !spawned && !during.is_a?(Integer)

          period = during.is_a?(Integer) ? %({"test":#{during}}) : %("#{during}")
          @log.write(:ran, "#{period},#{spawned},[#{files.join(",")}]")
        end

        # Runs the block, in which the counts are cleared.
        def clearing
          end_interval(:shared)
          yield
          @counts.reset
        end

        # Runs the block, which restarts Coverage, so that no file that is loaded has counts any more.
        def restarting
          clearing do
            uncounted(@counts.paths.map { |path| Project.absolute(path) })
            yield
          end
        end

        # Records files that may run without any count showing it.
        def uncounted(paths)
          paths = paths.select { |path| path.start_with?("/") && !path.start_with?(Project::TOOL) }
          paths = paths.reject { |path| Project.installed?(path) }.map { |path| Project.relative(path) }
          @log.record(:uncounted, paths) unless paths.empty?
        end

        def report_unavailable
          @log.record(:abandoned, true)
        end

        private

        def listen
          loader = Core::PID.call
          at_exit { end_interval(:shared) if Core::PID.call == loader }
          Lifecycle.on(:loaded) do |booted|
            end_interval(@boot)
            # Only now is it known which version of Fiddle the suite wants for itself.
            @counts.read_in_place(@folder) if Multiplexer.possible?
            # This fills the pages, so that forks need not.
            end_interval(@boot)
            report_foreign_names
            Lifecycle.on(:run_finishing) { report_simplecov_files(booted.recorder) }
          end
          Lifecycle.on(:forking) { end_interval(:shared) }
          Lifecycle.on(:forked) { forked }
          Lifecycle.on(:test_starting) { start_test }
          Lifecycle.on(:test_finished) { |index| finish_test(index) }
          listen_for_ends
        end

        def listen_for_ends
          Lifecycle.on(:worker_stopping) do |worker|
            end_interval(:shared)
            report_foreign_names if worker.number == 1
          end
          %i[process_exiting run_finishing].each { |event| Lifecycle.on(event) { Accesses.stop } }
          Lifecycle.on(:process_exiting) { end_interval(:shared) }
        end

        def start_test
          end_interval(:hooks) if @after_hooks
          @after_hooks = false
          @in_flight += 1
        end

        # Ends a test's interval. Lines that ran while tests overlapped on threads count for all of them, as hooks do.
        def finish_test(index)
          @in_flight -= 1
          end_interval(:hooks) if @in_flight.positive?
          end_interval(index)
        end

        # Takes a new baseline, since some Rubies set the counts to zero in a fork.
        def forked
          @counts.reset if Multiplexer.possible?
          Subprocesses.any?
        end

        # Finds files that have no counts: those loaded before counting started, from compiled code, or from outside the
        # project. A file that came by `load` is no feature, and shows only among the counts.
        def check_features
          foreign = @counts.take_foreign
          return if @features == $LOADED_FEATURES.size && foreign.empty?

          paths = $LOADED_FEATURES.values_at(@features...$LOADED_FEATURES.size).reject { |path| @counts.own?(path) }
          paths |= foreign.map { |path| Project.absolute(path) }
          @features = $LOADED_FEATURES.size
          paths.each { |path| Accesses.accessing(:read, path) if Project.installed?(path) }
          uncounted(paths)
        end

        # Detects reloaded files. Such a file gets new counts, and the code that it had before is not counted any more.
        def compiled(path)
          uncounted([Project.absolute(path)]) if @counts.compiled(path)
        end

        def own(paths)
          paths.select { |path| Project.own?(path) }.map { |path| Project.relative(path) }
        end

        def report_foreign_names
          @log.record(:foreign_names, ForeignNames.find)
        end

        def report_simplecov_files(recorder)
          @log.record(:reported, own(SimpleCovFiles.find)) if Integrations::SimpleCov.running?
        rescue StandardError => e
          recorder.note(:warning, "SimpleCov's filters do not choose the files in qa's coverage report, because they " \
                                  "could not be applied: #{e.message.lines.first.to_s.strip}")
        end
      end
    end
  end
end
