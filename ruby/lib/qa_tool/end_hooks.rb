# frozen_string_literal: true

require_relative "end_hooks/reader"

module QATool
  # Finds the code that a suite runs at its end and that must see what the tests did in memory. In a process that
  # only forks, such code would see no test, so qa chooses a mode in which it does.
  module EndHooks
    END_BLOCK = /^\s*END\s*\{/.freeze
    HELPER_FOLDERS = %w[spec test].map { |folder| "#{Project::ROOT}#{folder}/" }.freeze
    @registered = []

    class << self
      # Notes each block that is given to `at_exit`, until `stop`.
      def start
        original = @original = Kernel.instance_method(:at_exit)
        redefine_at_exit do |&hook|
          EndHooks.add("an at_exit hook", hook) if hook
          original.bind(self).call(&hook)
        end
      end

      def stop
        redefine_at_exit(@original)
      end

      def add(kind, hook)
        @registered << [kind, hook]
      end

      # Describes one hook that must see the tests, of those added since the last call, or returns nil. The project's
      # own hooks come first.
      def take
        hooks = @registered.slice!(0..-1).select { |_, hook| Reader.new(hook).may_read_tests? }
        hooks.map { |kind, hook| describe(kind, *hook.source_location) }.min_by { |found| found[:is_own] ? 0 : 1 }
      end

      # Like `take`, but with the exit hooks that Ruby offers no way to read. Call it once the suite has loaded.
      def take_all
        handler = Core::TRAP.call("EXIT", "DEFAULT")
        Core::TRAP.call("EXIT", handler) if handler
        add("an EXIT trap", handler) if handler.is_a?(Proc)
        take || end_block
      end

      # A phrase that names the first of a framework's own end-of-suite `hooks` that may need the tests, or nil.
      def name_first(kind, hooks)
        hook = hooks.find { |one| one.source_location && !Reader.new(one).known_harmless? }
        describe(kind, *hook.source_location)[:name] if hook
      end

      def describe(kind, file = nil, line = nil, *)
        place = file ? " (#{[Project.relative(file), line].compact.join(":")})" : ""
        { name: "#{kind}#{place}", is_own: file ? Project.own?(file) : false }
      end

      private

      def end_block
        helpers = $LOADED_FEATURES.select { |path| path.start_with?(*HELPER_FOLDERS) && path.include?("helper") }
        file = helpers.find { |path| Core::EXIST.call(path) && END_BLOCK =~ Core::OPEN.call(path, "rb", &:read) }
        describe("an END block", file) if file
      end

      def redefine_at_exit(method = nil, &body)
        [Kernel, Kernel.singleton_class].each { |owner| owner.send(:remove_method, :at_exit) }
        Kernel.send(:define_method, :at_exit, method || body)
        Kernel.send(:module_function, :at_exit)
      end
    end
  end
end
