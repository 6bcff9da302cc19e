# frozen_string_literal: true

module QATool
  # Waits for the suite to load `socket`. Requiring that library here could activate a gem.
  module SocketLibrary
    class << self
      def when_loaded
        return yield if loaded?

        trace = TracePoint.new(:end) do |point|
          next unless loaded? && Socket.equal?(point.self)

          trace.disable
          yield
        end
        trace.enable
      end

      private

      def loaded?
        !Object.autoload?(:Socket) && defined?(::Socket) && ::Socket.respond_to?(:tcp)
      end
    end
  end
end
