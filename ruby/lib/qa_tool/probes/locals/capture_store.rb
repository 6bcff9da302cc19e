# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Decides which raises are worth reading the whole stack for, and keeps a bounded number of them.
      #
      # An exception with the same chain of calls as an earlier one meets the same `rescue` clauses. So unless that one
      # was reported, repeats are rate-limited.
      class CaptureStore
        ALLOWANCE = 16
        MICROSECONDS_PER_REPEAT = 100_000
        MOST_PATHS_KNOWN = 20_000
        MOST_PATHS_KEPT = 200
        KEPT_PER_PATH = 3
        BIND_CALL = UnboundMethod.method_defined?(:bind_call)
        ASSERTION = /Assertion|Expectation/.freeze

        attr_writer :reader

        def initialize
          @reader = @latest = nil
          @kept = {}
          @top_frames = {}
          @rescued = {}
          @assertions = Hash.new { |known, type| known[type] = assertion?(type) }.compare_by_identity
          @spent_until = 0
        end

        # Captures an exception's variables. `point` is the TracePoint, or nil if the exception is collected and not
        # raised.
        def add(exception, point)
          type = BIND_CALL ? Core::CLASS.bind_call(exception) : Core::CLASS.bind(exception).call
          path = @reader ? @reader.path ^ type.__id__ : point&.lineno
          assertion = @assertions[type]
          if @reader && (assertion || worth_reading?(exception, path))
            keep(Capture.new(@latest = exception, path, read), assertion)
          elsif point
            top_frame(exception, path, point)
          end
        end

        def each(&block)
          @latest = nil
          all.each(&block)
        end

        # The captures of an exception. With none, `lines` are what the framework kept of a failed assertion's
        # backtrace.
        def of(exception, lines)
          found = all.select { |capture| exception && capture.of?(exception, lines) }
          found = all.select { |capture| capture.covers?(lines) }.last(1) unless exception
          found.each do |capture|
            capture.reported = true
            @rescued[capture.path] = false
          end
        end

        # Drops captures after a test. Reported ones stay, since one error in a hook may be reported for test after
        # test.
        def sweep
          @top_frames.clear
          return if @kept.empty?

          @reader&.sweep
          reported = @kept.values.flatten.select(&:reported).each { |capture| capture.reported = false }
          @kept = reported.group_by(&:path)
          @latest = nil
        end

        private

        # Keeps only the frame that raised. Most rescued errors cost only this, and new memory is costly in a fork, so
        # it reuses its arrays.
        def top_frame(exception, path, point)
          @top_frames.shift if @top_frames.size > MOST_PATHS_KEPT
          top_frame = @top_frames[path] ||= [nil, nil, nil, nil]
          top_frame[0] = exception
          top_frame[1] = point.binding
          top_frame[2] = point.path
          top_frame[3] = point.lineno
        end

        def all
          until @top_frames.empty?
            path, (exception, *place) = @top_frames.shift
            keep(Capture.new(exception, path, nil, place), @assertions[Core::CLASS.bind(exception).call])
          end
          @kept.values.flatten
        end

        # Reads the whole stack. A very deep one takes long to read, and so uses up the allowance for a long time.
        def read
          start = Core.now
          frames = @reader.read
          @spent_until = start + ((Core.now - start) * 50) if frames.size > Backtrace::INNERMOST
          frames
        end

        def assertion?(type)
          type.ancestors.any? { |ancestor| ASSERTION =~ Core::CLASS_NAME.bind(ancestor).call.to_s }
        end

        def worth_reading?(exception, path)
          return false if exception.equal?(@latest)

          rescued = @rescued[path]
          return !rescued || allowed? unless rescued.nil?

          @rescued.clear if @rescued.size >= MOST_PATHS_KNOWN
          @rescued[path] = true
        end

        def allowed?
          now = Core.now
          return false if @spent_until > now

          @spent_until = [@spent_until, now - (ALLOWANCE * MICROSECONDS_PER_REPEAT)].max + MICROSECONDS_PER_REPEAT
        end

        def keep(capture, assertion)
          captures = @kept[capture.path] ||= []
          captures << capture
          if assertion
            # The first are those that an aggregate reports, and the last is that of a loop that gave up.
            captures.delete_at(-2) if captures.size > Failure::MAX_EXCEPTIONS + 1
          elsif captures.size > KEPT_PER_PATH
            captures.delete_at(1)
          end
          @kept.shift if @kept.size > MOST_PATHS_KEPT
        end
      end
    end
  end
end
