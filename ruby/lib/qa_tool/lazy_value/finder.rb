# frozen_string_literal: true

module QATool
  class LazyValue
    # Finds the values that modules have built on first use since this object was made.
    class Finder
      EACH = ObjectSpace.method(:each_object)
      METHOD = Kernel.instance_method(:method)
      VARIABLES = Kernel.instance_method(:instance_variables)
      GET = Kernel.instance_method(:instance_variable_get)

      def initialize
        @known = variables
      end

      # The warm-up entries of the new values.
      def entries
        variables.flat_map do |owner, names|
          names -= @known.fetch(owner, [])
          name = Core::CLASS_NAME.bind(owner).call unless names.empty?
          next [] if !name || name.start_with?("QATool", "RSpec::", "#")

          readers(owner, names).map { |reader, variable| "value #{name}.#{reader} #{variable}" }
        end
      rescue StandardError
        [] # A module answers in a way of its own.
      end

      private

      # The names of each module's instance variables that hold something.
      def variables
        EACH.call(Module).each_with_object({}.compare_by_identity) do |owner, found|
          names = VARIABLES.bind_call(owner).select { |name| GET.bind_call(owner, name) }
          found[owner] = names unless names.empty?
        end
      end

      # The module's own methods that take no argument, and that both read and set one of `names`.
      def readers(owner, names)
        singleton = owner.singleton_class
        (singleton.instance_methods(false) + singleton.private_instance_methods(false)).flat_map do |reader|
          method = METHOD.bind_call(owner, reader)
          code = RubyVM::InstructionSequence.of(method)&.to_a&.last if method.parameters.empty?
          names.select { |name| code && memoizes?(code, name) }.first(1).map { |name| [reader, name] }
        end
      end

      def memoizes?(code, name)
        uses = code.select { |step| step.is_a?(Array) && step[1] == name }.map(&:first)
        uses.include?(:setinstancevariable) && uses.include?(:getinstancevariable)
      end
    end
  end
end
