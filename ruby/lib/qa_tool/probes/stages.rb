# frozen_string_literal: true

require_relative "log"

module QATool
  module Probes
    # Records in the probes' logs what this process is doing: booting, loading a file, running a test, or waiting for
    # qa.
    module Stages
      @logs = []
      @worker = nil
      @stage = [:boot, ""]

      # Marks the loading of each file.
      module Loading
        def loading(file)
          Stages.during(:load, file) { super }
        end
      end

      # Marks the loading of what earlier children needed.
      module Warming
        def load(entries, more_follow)
          entries.empty? ? super : Stages.during(:load, "(warm-up)") { super }
        end
      end

      # Marks the wait for a command.
      module Listening
        def receive(*)
          Stages.testing? ? super : Stages.during(:idle) { super }
        end
      end

      # Marks the wait for a fork, and records the fork's end, since a killed fork cannot.
      module Reaping
        def reap(pid, *)
          Thread.current.equal?(Thread.main) ? Stages.during(:idle) { super } : super
        ensure
          Stages.record(:gone, Core.now, pid)
        end
      end

      class << self
        # Adds a log, and records the boot in it. The boot began before any probe, so its start is estimated from the
        # CPU time.
        def report_to(log)
          @logs << log
          start = Core.now - Core::CLOCK.call(Process::CLOCK_PROCESS_CPUTIME_ID, :microsecond)
          log.record(:stage, start, @worker, *@stage)
        end

        def enter(stage, detail = "")
          @stage = [stage, detail]
          record(:stage, Core.now, @worker, stage, detail)
        end

        def testing?
          @stage.first == :test
        end

        # Records a stage for the time of the block. In a worker, :between follows, since its set-up ends with its first
        # wait.
        def during(stage, detail = "")
          outer = @worker ? [:between, ""] : @stage
          enter(stage, detail)
          yield
        ensure
          enter(*outer)
        end

        def record(*fields)
          @logs.each { |log| log.record(*fields) }
        end

        def start_worker(number)
          @worker = number
          enter(:hooks, "start of the worker")
        end
      end

      Loader.prepend(Loading)
      Warmup.prepend(Warming)
      Channel.prepend(Listening)
      Fork.singleton_class.prepend(Reaping)
      Lifecycle.on(:loaded) { enter(:between) }
      Lifecycle.on(:forked) { enter(:between) }
      Lifecycle.on(:worker_starting) { |worker| start_worker(worker.number) }
      Lifecycle.on(:test_starting) { |index| enter(:test, index.to_s) }
      Lifecycle.on(:test_finished) { |_, status| enter(:between, status) }
      Lifecycle.on(:worker_stopping) { enter(:hooks, "end of the worker") }
      Lifecycle.on(:process_exiting) { enter(:idle) }
      Lifecycle.on(:run_finishing) { enter(:hooks, "exit hooks") }
    end
  end
end
