# frozen_string_literal: true

module QATool
  module Adapters
    class Minitest < Base
      # Credits what a thread prints to that thread's test, while tests overlap. It extends the standard streams.
      module ThreadOutput
        @executor = nil

        class << self
          attr_reader :executor

          # Call it before each test, since a stream loses its extensions when it is reopened.
          def install(executor)
            credit_warnings if !@executor && defined?(::Warning.warn)
            @executor = executor
            [STDOUT, STDERR].each { |stream| stream.extend(self) unless stream.frozen? } # rubocop:disable Style/GlobalStdStream
          end

          private

          # Patches the method behind `warn`, which writes to the descriptor with no call of `write`.
          def credit_warnings
            Patch.replace(::Warning, :warn) do |original|
              proc { |*arguments| ThreadOutput.executor.synchronize { original.bind(self).call(*arguments) } }
            end
          end
        end

        def write(*)
          ThreadOutput.executor.synchronize { super }
        end
      end
    end
  end
end
