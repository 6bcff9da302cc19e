# frozen_string_literal: true

module QATool
  class LazyValue
    # All that a build depends on: the methods that it calls, what their owners hold, global variables, the
    # environment, the working folder and the files that it reads.
    class Context
      # The methods that were called on the constant `name` itself, or else on its instances.
      Calls = Struct.new(:name, :on_itself, :names)
      STAT = File.method(:stat)
      GLOB = Dir.method(:glob)
      FOLDER = Dir.method(:pwd)
      VARIABLES = ENV.method(:to_h)
      METHOD = Module.instance_method(:instance_method)

      def self.method_of(owner, name)
        METHOD.bind_call(owner, name) if owner.method_defined?(name) || owner.private_method_defined?(name)
      end

      attr_reader :state

      def initialize(calls, paths)
        @calls = calls
        @paths = paths
      end

      def remember
        @receivers = @calls.map { |calls| [receiver(calls), calls.names.keys] }.select(&:first)
        @state = State.new(owners)
        @facts = facts
      end

      def same?
        @facts == facts && @state.same?
      rescue StandardError
        false # A test has stubbed something that the check needs.
      end

      private

      # The modules that were called, and those around them, whose constants their code may use.
      def owners
        names = @calls.flat_map do |calls|
          parts = calls.name.split("::")
          (0..parts.size).map { |count| parts.first(count).join("::") }
        end
        names.uniq.map { |name| LazyValue.lookup(name) }.grep(Module)
      end

      def facts
        [VARIABLES.call, FOLDER.call, @paths.map { |access, path| stamp(access, path) }, methods_in_use]
      end

      def receiver(calls)
        found = LazyValue.lookup(calls.name)
        found && calls.on_itself ? found.singleton_class : found
      end

      def methods_in_use
        @receivers.flat_map { |owner, names| names.map { |name| Context.method_of(owner, name) } }
      end

      def stamp(access, path)
        access == :glob ? GLOB.call(path) : STAT.call(path).then { |stat| [stat.ino, stat.size, stat.ctime] }
      rescue SystemCallError
        nil
      end
    end
  end
end
