# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Notices each time that a file is compiled, which gives it new counts.
      module Compilations
        # These methods compile with no event. Their code has new counts or none, depending on the Ruby.
        COMPILERS = %i[new compile compile_file compile_prism compile_file_prism compile_parsey].freeze

        class << self
          # The block is called with each file's path.
          def listen(&listener)
            return unless TracePoint.method_defined?(:instruction_sequence)

            @listener = listener
            TracePoint.new(:script_compiled) do |point|
              yield point.instruction_sequence.path unless point.eval_script
            end.enable
            wrap_compilers if RUBY_VERSION >= "3"
          end

          def compiling(_receiver, _arguments)
            yield.tap { |code| @listener.call(code.path) }
          end

          private

          def wrap_compilers
            owner = RubyVM::InstructionSequence.singleton_class
            names = COMPILERS.select { |name| owner.method_defined?(name) }
            names.each { |name| Probes.wrap(owner, name, "Coverage::Compilations.compiling") }
          end
        end
      end
    end
  end
end
