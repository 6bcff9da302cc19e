# frozen_string_literal: true

module QATool
  # Turns on YJIT in a worker that has much to run.
  module Jit
    # A choice in RUBYOPT, such as `--disable=yjit`, or in a variable of Ruby's.
    CHOICE = /jit/i.freeze

    class << self
      def enable
        RubyVM::YJIT.enable if defined?(RubyVM::YJIT.enable) && !chosen?
      end

      private

      # A suite that measures coverage runs with events that make YJIT throw its code away.
      def chosen?
        CHOICE =~ ENV.fetch("RUBYOPT", "") || ENV.keys.any? { |name| name.start_with?("RUBY_") && CHOICE =~ name.b } ||
          (defined?(::Coverage.running?) && ::Coverage.running?)
      end
    end

    Lifecycle.on(:worker_starting) { |worker| enable if worker.settings.flag?(:jit) }
  end
end
