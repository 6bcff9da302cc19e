# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Shares Ruby's one set of coverage counts between qa, which starts it first, and the suite. To the suite,
      # Coverage behaves as if qa were not there: it is off until started, and then shows the files loaded since.
      module Multiplexer
        START = ::Coverage.method(:start)
        PEEK = ::Coverage.method(:peek_result)
        RESULT = ::Coverage.method(:result)
        NOT_ENABLED = "coverage measurement is not enabled"
        # What the suite asked for, if it has. An empty Hash stands for the oldest form, with bare arrays.
        @wanted = nil
        @measured = {}
        @hidden = {}
        @possible = true

        # The suite's view of Coverage. It is prepended to Coverage's singleton class.
        module Facade
          def start(options = {})
            Multiplexer.possible? ? Multiplexer.join(options) : super
          end

          def peek_result
            Multiplexer.possible? ? Multiplexer.view : super
          end

          def result(options = nil)
            return options ? super(**options) : super() unless Multiplexer.possible?

            Multiplexer.take(options || { stop: true, clear: true })
          end

          if ::Coverage.respond_to?(:running?)
            def running?
              Multiplexer.possible? ? Multiplexer.joined? : super
            end
          end

          if ::Coverage.respond_to?(:setup)
            def setup(*)
              Multiplexer.disable
              super
            end
          end
        end

        class << self
          # Starts Coverage, unless something in RUBYOPT has started it already.
          def start
            PEEK.call
            Coverage.report_unavailable
            @possible = false
          rescue RuntimeError
            START.call
            ::Coverage.singleton_class.prepend(Facade)
          end

          def possible?
            @possible
          end

          def joined?
            !@wanted.nil?
          end

          def evals?
            @measured.key?(:eval)
          end

          def peek
            PEEK.call
          end

          def join(options)
            return if joined?

            wanted = options == :all ? { lines: true, branches: true, methods: true } : options.select { |_, on| on }
            return disable && START.call(options) if wanted[:oneshot_lines]

            restart(wanted.merge(lines: true)) unless (wanted.keys - @measured.keys - [:lines]).empty?
            @hidden = peek
            @wanted = wanted
            nil
          end

          def view
            raise NOT_ENABLED unless joined?

            peek.reject { |path, _| @hidden.key?(path) }.map { |path, counts| [path, shape(counts)] }.to_h
          end

          def take(options)
            result = view
            if options[:stop]
              @wanted = nil
            elsif options[:clear]
              Coverage.clearing { RESULT.call(stop: false, clear: true) }
            end
            result
          end

          # Hands Coverage over to the suite, which wants a kind that cannot be had together with counts of lines.
          def disable
            return true unless @possible

            @possible = false
            Coverage.report_unavailable
            RESULT.call
          end

          private

          # Restarts Coverage, since branches and methods are counted only if they were asked for from the start.
          def restart(options)
            Coverage.restarting do
              RESULT.call
              START.call(@measured = options)
            end
          end

          def shape(counts)
            counts = { lines: counts } unless counts.is_a?(Hash)
            @wanted.empty? ? counts[:lines] : counts.select { |kind, _| @wanted[kind] }
          end
        end
      end
    end
  end
end
