# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Reads each frame's variables as it returns, for Rubies that offer no other way. Once Ruby has traced returns it
      # stays slower, so this is never the default.
      class ReturnReader
        def initialize
          # By thread and depth, the frames that have yet to return.
          @waiting = {}
          @trace = TracePoint.new(:return, :b_return) { |point| leave(point) if Capture.own?(point.path) }
        end

        def path
          caller_locations(1, StackReader::PATH_DEPTH).map(&:lineno).hash
        end

        def read
          locations = caller_locations(1)
          @trace.enable unless @trace.enabled?
          Capture.own_indexes(locations).map do |index|
            Capture::Frame.new(locations[index], nil).tap do |frame|
              (@waiting[[Thread.current, locations.size - index]] ||= []) << frame
            end
          end
        end

        def sweep
          @waiting.clear
          @trace.disable if @trace.enabled?
        end

        private

        def leave(point)
          frames = @waiting.delete([Thread.current, caller_locations(2).size])
          return unless frames

          returning = caller_locations(2, 1).first.label
          variables = Capture.variables(point.binding)
          frames.each { |frame| frame.variables = variables if frame.location.label == returning }
        end
      end
    end
  end
end
