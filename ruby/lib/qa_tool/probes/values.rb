# frozen_string_literal: true

require_relative "log"
require_relative "values/parameter"

module QATool
  module Probes
    # Records which kinds of argument the tests pass to chosen methods, for `qa values --check`.
    #
    # It traces, and so leaves the methods' owners, arities and backtraces as they are.
    module Values
      @testing = false

      class << self
        def start(settings)
          @log = Log.new(settings, "arguments")
          @files = read("#{settings[:folder]}/watched")
          @by_path = Hash.new { |known, path| known[path] = @files[real(path)] }
          # Calls that are made while the suite loads do not count, since no test made them.
          Lifecycle.on(:worker_starting) { @testing = true }
          can_target? ? trace_as_compiled : trace_every_call
        end

        private

        # Reads the parameters to observe, keyed by file and then by the line and name of their method.
        def read(list)
          commands = File.binread(list).each_line("\n").map { |line| Command.new(line) }
          commands.each_with_index.with_object({}) do |(command, index), files|
            methods = files[command[:file].b] ||= {}
            (methods[[command.integer(:line), command[:method].to_sym]] ||= []) << Parameter.new(index, command)
          end
        end

        def real(path)
          Core::REALPATH.call(path, Project::ROOT).b
        rescue SystemCallError, ArgumentError
          nil
        end

        # Whether traces can target single methods. That needs Ruby 2.6, and files that are still to be compiled: a
        # gemspec may have loaded one already.
        def can_target?
          TracePoint.method_defined?(:instruction_sequence) && $LOADED_FEATURES.none? { |path| @by_path[path] }
        end

        def trace_as_compiled
          TracePoint.trace(:script_compiled) do |event|
            code = event.instruction_sequence
            methods = @by_path[code.path]
            trace_in(code, methods) if methods
          end
        end

        # Traces the wanted methods within compiled code. A trace also covers the methods that are defined within its
        # target.
        def trace_in(code, methods)
          wanted = methods[[code.first_lineno, code.label.to_sym]]
          return code.each_child { |child| trace_in(child, methods) } unless wanted

          TracePoint.new(:call) { |call| note(call, methods) }.enable(target: code)
        end

        def trace_every_call
          TracePoint.trace(:call) do |call|
            methods = @by_path[call.path]
            note(call, methods) if methods
          end
        end

        def note(call, methods)
          parameters = @testing && methods[[call.lineno, call.method_id]]
          return unless parameters

          scope = call.binding
          parameters.each do |parameter|
            parameter.classify(scope.local_variable_get(parameter.name)) do |slot|
              @log.record(:passed, parameter.index, slot)
            end
          end
        end
      end
    end
  end
end
