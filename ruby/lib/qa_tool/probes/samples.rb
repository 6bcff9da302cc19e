# frozen_string_literal: true

require_relative "stages"

module QATool
  module Probes
    # Notes the main thread's stack whenever qa asks, which it does only while that thread is on a CPU.
    module Samples
      # Ignored by default, so it cannot kill a process that has called `exec`.
      SIGNAL = "URG"
      # Signals queue up during a long call into C, and the first of them has accounted for all of it.
      SHORTEST_MICROSECONDS = 200
      DEEPEST = 600

      # A source file, and what its frames are called.
      Source = Struct.new(:own, :names)

      class << self
        def start(settings)
          @log = Log.new(settings, "samples")
          @interval = settings.integer(:sample_microseconds)
          @sources = Hash.new { |known, path| known[path] = source(path) }
          @least = 0
          Core::TRAP.call(SIGNAL) { take }
          Stages.report_to(@log)
          @log.record(:sample, @accounted = cpu_time, ["(start of Ruby)"])
          Probes.wrap(ConditionVariable, :wait, "Samples.without_sampling")
          Lifecycle.on(:loaded) { @sources.clear }
          Lifecycle.on(:forked) { reset }
        end

        # A signal that was already on its way would end this wait early.
        def without_sampling(_receiver, _arguments)
          handler = Core::TRAP.call(SIGNAL, "IGNORE") if Thread.current.equal?(Thread.main)
          drain_signals if handler && RUBY_VERSION < "2.6"
          yield
        ensure
          Core::TRAP.call(SIGNAL, handler) if handler
        end

        private

        # These Rubies hand signals over by way of another thread, but wait for it when they signal themselves.
        def drain_signals
          handler = Core::TRAP.call("WINCH") { nil }
          Core::KILL.call("WINCH", Core::PID.call)
          Core::TRAP.call("WINCH", handler)
        end

        def cpu_time
          Core::CLOCK.call(Process::CLOCK_THREAD_CPUTIME_ID, :microsecond)
        end

        # The first sample also stands for the time after the last, which a short life would lose.
        def reset
          @accounted = cpu_time
          @least = @interval
        end

        # Each sample weighs the CPU time since the one before, which a busy machine does not stretch.
        def take
          spent = cpu_time - @accounted
          return if spent < SHORTEST_MICROSECONDS

          @log.record(:sample, [spent, @least].max, stack(caller_locations(2, DEEPEST)))
          @least = 0
          @accounted = cpu_time
        rescue StandardError, SystemStackError
          nil # The test must not hear of it.
        end

        # Outermost first. Whatever lies beyond the project's outermost frame only called the test.
        def stack(locations)
          names = []
          through_own = nil
          locations.each do |location|
            source = @sources[location.path]
            next unless source

            names << source.names[location.label]
            through_own = names.size if source.own
          end
          names.first(through_own || names.size).reverse
        end

        def source(path)
          return if path.nil? || path.start_with?(Project::TOOL, "<internal:")

          own = Project.own?(path)
          return if !own && Backtrace::FRAMEWORK_FILES =~ Json.text(path)

          file = Json.text(own ? Project.relative(path) : path)
          file = file.sub(%r{\A.*/(?:gems|ruby/\d[\d.]*|vendor_ruby)/}, "") unless own
          Source.new(own, Hash.new { |names, label| names[label] = "#{Json.text(label.to_s)} (#{file})" })
        end
      end
    end
  end
end
