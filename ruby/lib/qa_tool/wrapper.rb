# frozen_string_literal: true

module QATool
  # Lets an observer see the calls of one of Ruby's methods, with as little as possible for the suite to notice. The
  # method keeps its arity, visibility and keywords, and its errors keep their backtraces. Unlike a Patch, the wrapper
  # is a plain `def`, which is quicker and which any Ractor may call.
  module Wrapper
    # What an observer raises for a wrong argument, which is for the wrapped method to reject, or outside the main
    # Ractor. Any other error may have come from another thread, as a timeout does.
    IGNORED = [ArgumentError, TypeError, EncodingError, IOError, SystemCallError,
               *(Ractor::IsolationError if defined?(Ractor::IsolationError))].freeze
    OPERATORS = { "[]" => "index", "[]=" => "store_index", "`" => "backquote" }.freeze
    FRAME = "#{__FILE__}:"
    PLACE = /\A.*?(?=:in )/m.freeze

    class << self
      # Wraps those of the methods that this Ruby has. `observer` is Ruby code, which can use `arguments` and `self`.
      def observe(owner, names, observer)
        verbose = $VERBOSE
        $VERBOSE = nil # Ruby would warn of each redefinition.
        names.each do |name|
          original = own_method(owner, name) unless owner.frozen?
          wrap(owner, name, original, observer) if original
        end
      ensure
        $VERBOSE = verbose
      end

      # Gives an exception the backtrace that it would have had with no wrapper.
      def hide_frames(exception)
        lines = exception&.backtrace
        exception.set_backtrace(without_wrappers(lines)) if lines.is_a?(Array) && !exception.frozen?
      rescue *IGNORED
        nil
      end

      private

      # The method that `owner` defines or inherits, behind any module that is prepended to it.
      def own_method(owner, name)
        return unless owner.method_defined?(name) || owner.private_method_defined?(name)

        prepended = owner.ancestors.take_while { |ancestor| !ancestor.equal?(owner) }
        method = owner.instance_method(name)
        method = method.super_method while method && prepended.include?(method.owner)
        method
      end

      def wrap(owner, name, original, observer)
        hidden = :"__qa_#{name.to_s.sub(/\A\W+/, OPERATORS)}"
        hidden = :"_#{hidden}" while owner.private_method_defined?(hidden)
        was_private = owner.private_method_defined?(name)
        owner.send(:define_method, hidden, original)
        parameters = parameters(original)
        define(owner, name, parameters.join(", "), hidden, observer)
        owner.send(:ruby2_keywords, name) if parameters.last == "*rest" && owner.respond_to?(:ruby2_keywords, true)
        owner.send(:private, hidden, *(name if was_private))
      end

      def parameters(method)
        kinds = method.parameters.map(&:first) - [:block]
        required = Array.new(kinds.count(:req)) { |index| "argument#{index}" }
        required.size == kinds.size ? required : required << "*rest"
      end

      def define(owner, name, parameters, hidden, observer)
        with_block = [parameters, "&block"].reject(&:empty?).join(", ")
        owner.class_eval(<<-RUBY, __FILE__, __LINE__ + 1) # rubocop:disable Style/DocumentDynamicEvalDefinition
          def #{name}(#{with_block})
            arguments = #{parameters == "*rest" ? "rest" : "[#{parameters}]"}
            begin; ::QATool::#{observer}; rescue *::QATool::Wrapper::IGNORED; end
            result = #{hidden}(#{with_block})
            returned = true
            result
          ensure
            ::QATool::Wrapper.hide_frames($!) unless returned
          end
        RUBY
      end

      # Drops the innermost wrapper's frame. A C method's frame has its caller's place, so it gets the real caller's.
      def without_wrappers(lines)
        first = lines.index { |line| line.start_with?(FRAME) }
        outer = first && (first...lines.size).find { |index| !lines[index].start_with?(FRAME) }
        return lines unless outer

        place = lines[outer][PLACE] || lines[outer]
        lines.first(first) + lines[first...(outer - 1)].map { |line| line.sub(PLACE) { place } } + lines.drop(outer)
      end
    end
  end
end
