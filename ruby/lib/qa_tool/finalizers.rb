# frozen_string_literal: true

module QATool
  # Runs the finalizers that a fork defined, so that its Tempfiles are removed. A fork ends with `exit!`, which runs
  # none.
  module Finalizers
    @pending = {}

    # Notes each finalizer until it has run.
    module Tracking
      def define_finalizer(object, finalizer = nil, &block)
        finalizer ||= block
        return super unless finalizer.respond_to?(:call)

        super(object, Finalizers.track(object.__id__, finalizer))
        [0, finalizer]
      end

      def undefine_finalizer(object)
        super.tap { Finalizers.forget(object.__id__) }
      end
    end

    class << self
      def start
        @pending = {}
        ObjectSpace.singleton_class.prepend(Tracking) unless ObjectSpace.is_a?(Tracking)
      end

      def track(id, finalizer)
        pending = @pending
        (pending[id] ||= []) << finalizer
        proc do |argument|
          pending.delete(id)
          finalizer.call(argument)
        end
      end

      def forget(id)
        @pending.delete(id)
      end

      def run
        @pending.to_a.each { |id, finalizers| finalizers.each { |finalizer| ignoring_errors { finalizer.call(id) } } }
      end

      private

      # Ignores a finalizer's error, as Ruby does at exit.
      def ignoring_errors
        yield
      rescue StandardError
        nil
      end
    end
  end
end
