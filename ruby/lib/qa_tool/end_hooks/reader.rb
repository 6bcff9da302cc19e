# frozen_string_literal: true

module QATool
  module EndHooks
    # Reads a hook's instructions, to tell whether it could find out what tests did in memory. A hook that only
    # removes a folder or stops a server cannot, and so may run once, in a process that saw no test.
    class Reader
      # Hooks of libraries that were read and found not to need the tests, by the end of their path. Each lists every
      # constant and method that the hook names, so a version that does anything else is not trusted.
      KNOWN = {
        # qa gives SimpleCov the coverage of every process.
        "/simplecov/defaults.rb" => %w[SimpleCov external_at_exit? at_exit_behavior],
        "/simplecov.rb" => %w[SimpleCov external_at_exit? at_exit_behavior],
        "/minitest/simplecov_plugin.rb" => %w[SimpleCov at_exit_behavior],
        # These would run the tests, and qa turns them off.
        "/rspec/core/runner.rb" => %w[perform_at_exit],
        "/test/unit.rb" => %w[Test Unit AutoRunner nil? need_auto_run? run exit],
        # These undo their own set-up.
        "/webmock/rspec.rb" => %w[WebMock disable!],
        "/selenium/webdriver/common/file_reaper.rb" => %w[reap!],
        "/bundler.rb" => %w[Bundler rm_rf]
      }.freeze
      STATELESS = /\A(?:File|FileUtils|Dir|Pathname|Process|Kernel|Signal|Time|STDOUT|STDERR|Errno|\w*Error)\z/.freeze
      REFLECTION = /send|eval|exec\z|_get\z|binding|call\z|\Amethod\z/.freeze
      # Instructions that read an object's, a class's or a global variable, but for those that Ruby itself sets.
      VARIABLES = / (?:getinstancevariable|getclassvariable|invokeblock|invokesuper)
                  | getglobal\s+:?\$(?!(?:[!?$0]|stdout|stderr|PROGRAM_NAME|ERROR_INFO)(?!\w)) /x.freeze
      RAILS_ROOT = /[: ]Rails\b.*\n(?:.*inlinecache.*\n)?(?=.*mid:root,)/.freeze

      def initialize(hook)
        @hook = hook
        @file = hook.source_location.to_a.first.to_s
        @code = RubyVM::InstructionSequence.of(hook)&.disasm&.b
      end

      def may_read_tests?
        !(@file.start_with?(Project::TOOL) || known_harmless? || self_contained?)
      end

      def known_harmless?
        _, names = KNOWN.find { |path, _| @file.end_with?(path) }
        names && @code ? (constants + calls - names).empty? : false
      end

      private

      def self_contained?
        return false if @code.nil? || VARIABLES =~ @code

        scope = @hook.binding
        calls.all? { |name| built_in?(name, scope.receiver) } &&
          constants.all? { |name| stateless?(name, scope) } &&
          locals(scope).all? { |name| place?(scope.local_variable_get(name)) }
      rescue StandardError
        false
      end

      def constants
        lines = @code.gsub(RAILS_ROOT, "\n").scan(/getconstant\w*[ \t]+(?::|<ic:\d+ )([\w:]+)/).flatten
        lines.flat_map { |path| path.split("::") }.reject(&:empty?).uniq
      end

      def calls
        @code.scan(/mid:([^,]+),/).flatten.uniq
      end

      # The variables around the hook that it reads. Ruby before 2.5 does not name them, so all count.
      def locals(scope)
        names = @code.scan(/getlocal\S*\s+"?(\w+)/).flatten
        names.any? { |name| name =~ /\A\d/ } ? scope.local_variables : scope.local_variables & names.map(&:to_sym)
      end

      # Whether a method of this name can only be Ruby's own. The hook's `self` may have one of the suite's.
      def built_in?(name, receiver)
        return false if REFLECTION =~ name
        return true unless receiver.respond_to?(name, true)

        file, = receiver.method(name).source_location
        file.nil? || file.start_with?("<internal:") || file.include?("/rubygems/core_ext/")
      end

      def stateless?(name, scope)
        return true if STATELESS =~ name || Errno.const_defined?(name, false)
        return false unless name == name.upcase

        value = scope.eval(name)
        [Numeric, Symbol].any? { |type| value.is_a?(type) } || (value.is_a?(String) && value.frozen?) || place?(value)
      end

      # Whether a value is a path or the pid of a live process. Any other may be a count or a list that tests change.
      def place?(value)
        return value > 1 && Process.kill(0, value) == 1 if value.is_a?(Integer)

        (value.is_a?(String) || value.respond_to?(:to_path)) && value.to_s.include?("/") && !value.is_a?(IO)
      end
    end
  end
end
