# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # The variables on the stack at one `raise`: those of all the project's frames, or only of the frame that raised.
      class Capture
        Frame = Struct.new(:location, :variables)
        # A value that has been turned into text already.
        Text = Struct.new(:text)

        BACKTRACE = Exception.instance_method(:backtrace)
        MOST_VARIABLES = 100
        LARGEST_COPY = 1000
        OWN = Hash.new { |known, path| known[path] = !path.nil? && Project.own?(path) }

        class << self
          def own?(path)
            OWN[path]
          end

          # The indexes of the project's frames, as many as a backtrace keeps.
          def own_indexes(locations)
            indexes = locations.each_index.select { |index| OWN[locations[index].path] }
            indexes.first(Backtrace::INNERMOST) | indexes.last(Backtrace::OUTERMOST)
          end

          def variables(scope)
            names = scope.local_variables.first(MOST_VARIABLES)
            names.each_with_object({}) { |name, values| values[name] = copy(scope.local_variable_get(name)) }
          end

          private

          # Copies a small string, array or hash, which an `ensure` or a teardown may empty before it is reported.
          def copy(value)
            case value
            when String, Array, Hash
              plain = [String, Array, Hash].include?(Core::CLASS.bind(value).call) && value.singleton_methods.empty?
              plain && value.size <= LARGEST_COPY ? value.dup : value
            else value
            end
          end
        end

        attr_reader :path
        attr_accessor :reported

        def initialize(exception, path, frames, top_frame = nil)
          @exception = exception
          @path = path
          @frames = frames
          @top_frame = top_frame
          @backtrace = nil
          @reported = @inspected = false
        end

        def inspected?
          @inspected
        end

        # Whether it belongs to this exception or a copy of it. A copy, such as Minitest makes of one that it cannot
        # marshal, shares the backtrace.
        def of?(exception, lines)
          @exception.equal?(exception) || backtrace.equal?(lines)
        end

        # Whether the lines are a selection from this exception's backtrace.
        def covers?(lines)
          !lines.empty? && (lines - Array(backtrace)).empty?
        end

        def each_scope(&block)
          frames.map(&:variables).compact.each(&block)
        end

        def inspect_with(inspector)
          each_scope { |scope| inspector.variables(scope) } # A secret may be passed on before it is named.
          frames.each { |frame| frame.variables &&= inspector.variables(frame.variables) }
          @inspected = true
        end

        # Drops the references to the suite's objects, and keeps such text as can be made without calling their methods.
        def release
          return unless @exception

          @backtrace = backtrace
          @exception = nil
          return if @inspected

          inspector = Inspector.new
          each_scope { |scope| inspector.variables(scope) }
          frames.each do |frame|
            frame.variables &&= inspector.variables(frame.variables).map { |name, text| [name, Text.new(text)] }.to_h
          end
        end

        # Puts each frame's variables at the index of its line, unless an earlier capture has. It goes
        # from the outside in, since an exception that is raised again shares only its outer frames.
        def fill(locals, lines)
          return fill_top_frame(locals, lines) if @top_frame

          limit = lines.size
          frames.reverse_each do |frame|
            line = frame.location.to_s
            index = (limit - 1).downto(0).find { |candidate| lines[candidate] == line }
            locals[limit = index] ||= frame.variables if index
          end
        end

        private

        def backtrace
          @exception ? BACKTRACE.bind(@exception).call : @backtrace
        end

        def frames
          @frames ||= begin
            scope, file, line = @top_frame
            @top_frame = true
            scope && Capture.own?(file) ? [Frame.new("#{file}:#{line}:", Capture.variables(scope))] : []
          end
        end

        def fill_top_frame(locals, lines)
          frames.each do |frame|
            index = lines.index { |line| line.start_with?(frame.location) }
            locals[index] ||= frame.variables if index
          end
        end
      end
    end
  end
end
