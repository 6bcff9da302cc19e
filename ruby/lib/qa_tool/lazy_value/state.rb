# frozen_string_literal: true

module QATool
  class LazyValue
    # A record of what some modules hold, and of what those objects hold in turn. It tells whether any has
    # changed since, and can take a change back.
    class State
      DEPTH = 5
      FROZEN = Kernel.instance_method(:frozen?)
      SET = Kernel.instance_method(:instance_variable_set)
      REMOVE = Kernel.instance_method(:remove_instance_variable)
      CONSTANTS = Module.instance_method(:constants)
      # The suite's own global variables. Ruby's have capitals or punctuation, or are streams.
      GLOBAL = /\A\$(?!std(?:in|out|err)\z)[a-z]\w+\z/.freeze

      # Gives an object the contents that `take_changes` found in it.
      def self.restore(object, contents)
        case object
        when String, Array, Hash then object.replace(contents)
        when Struct then contents.each_with_index { |value, index| object[index] = value }
        else
          (Finder::VARIABLES.bind_call(object) - contents.keys).each { |name| REMOVE.bind_call(object, name) }
          contents.each { |name, value| SET.bind_call(object, name, value) }
        end
      end

      def initialize(modules)
        @modules = modules
        @constants = modules.flat_map { |owner| loaded_constants(owner).map { |name| [owner, name] } }
        @contents = {}.compare_by_identity
        @roots = roots
        DEPTH.times.inject(modules + @roots.grep_v(Module)) { |objects, _| record(objects) }
      end

      def same?
        @roots.eql?(roots) && changed.empty?
      end

      # Takes back every change since the record was made. Returns each changed object with its changed contents.
      def take_changes
        changed.map { |object| [object, contents(object).dup].tap { State.restore(object, @contents[object]) } }
      end

      private

      def loaded_constants(owner)
        CONSTANTS.bind_call(owner, false).reject { |name| owner.autoload?(name) }
      end

      def roots
        verbose = $VERBOSE
        $VERBOSE = nil # A constant may be deprecated.
        @constants.map { |owner, name| owner.const_get(name, false) } +
          @modules.flat_map { |owner| owner.class_variables(false).map { |name| owner.class_variable_get(name) } } +
          global_variables.grep(GLOBAL).map { |name| TOPLEVEL_BINDING.eval(name.to_s) }
      ensure
        $VERBOSE = verbose
      end

      # Records the objects that can change, and returns what they all hold.
      def record(objects)
        objects.each_with_object([]) do |object, held|
          next if @contents.key?(object)

          found = contents(object)
          @contents[object] = found.dup unless FROZEN.bind_call(object)
          held.concat(parts(found).grep_v(Module).grep_v(Symbol).grep_v(Numeric))
        end
      end

      def changed
        @contents.reject { |object, before| before.eql?(contents(object)) }.keys
      end

      def contents(object)
        case object
        when String, Array, Hash then object
        when Struct then object.to_a
        else Finder::VARIABLES.bind_call(object).to_h { |name| [name, Finder::GET.bind_call(object, name)] }
        end
      end

      def parts(contents)
        case contents
        when Hash then contents.keys + contents.values
        when Array then contents
        else []
        end
      end
    end
  end
end
