# frozen_string_literal: true

module QATool
  class LazyValue
    # Builds a value in a fork that is thrown away, to see what the build depends on. The fork ends before it does
    # anything but compute, read files or append to a log, since no test's stubs are there to catch it.
    class Trial
      # Tracing makes the trial several times as slow as the build.
      MIN_MICROSECONDS = 50_000
      # The owners of the native methods that a build may call. The clock, sockets and databases are not among them.
      OWNERS = %w[
        Array BasicObject Binding Class Comparable Digest Dir ERB Encoding Enumerable Enumerator Errno Exception
        FalseClass File FileTest Float Hash IO Integer JSON Kernel Marshal MatchData Math Method Module Monitor NilClass
        Numeric Object Pathname Proc Psych Racc Ractor Range Rational Regexp Set String StringIO StringScanner Struct
        Symbol TrueClass UnboundMethod Zlib
      ].freeze
      # Their methods that start something, draw a random number, print, or change a class or the process.
      FORBIDDEN = %i[
        ` system syscall spawn exec fork popen at_exit trap exit exit! abort rand srand sample shuffle shuffle! gets
        warn chmod chown umask mkfifo reopen sysopen load const_set remove_const class_variable_set
        method_added append_features prepend_features
      ].freeze
      WRITERS = %i[write syswrite write_nonblock].freeze
      NAME = Module.instance_method(:to_s)
      HARMLESS_ACCESSES = %i[check read list glob append].freeze

      # Returns the Context of a slow and harmless build, or else nil.
      def self.run(reader)
        IO.pipe(binmode: true) do |answer, writer|
          pid = Fork::FORK.call { new(writer).build(reader) }
          writer.close
          found = answer.read
          Context.new(*Marshal.load(found)) if Core::WAIT.call(pid).last.success? # rubocop:disable Security/MarshalLoad
        end
      end

      def initialize(writer)
        @writer = writer
        @calls = {}.compare_by_identity
        @paths = []
      end

      def build(reader)
        FileAccess.listen(self)
        before = surroundings
        started = Core.now
        trace.enable { reader.call }
        refuse if Core.now - started < MIN_MICROSECONDS || before != surroundings
        @writer.write(Marshal.dump([@calls.values.select(&:name), @paths.uniq]))
        @writer.close
        Core::EXIT.call(0)
      ensure
        refuse
      end

      def accessing(access, path, _recreated)
        refuse unless HARMLESS_ACCESSES.include?(access)
        @paths << [access, Core::EXPAND.call(path)] unless access == :append
      end

      private

      # A build makes millions of calls, so the handler leaves at once if it has seen the like of one.
      def trace
        seen = Hash.new { |all, owner| all[owner] = {} }.compare_by_identity
        TracePoint.new(:call, :c_call) do |point|
          names = seen[Module === (receiver = point.self) ? receiver : point.defined_class] # rubocop:disable Style/CaseEquality
          next if names[point.method_id] == point.event || own?(point)

          names[point.method_id] = point.event unless WRITERS.include?(point.method_id)
          note(point)
        end
      end

      def surroundings
        [$LOADED_FEATURES.size, Context::VARIABLES.call, Context::FOLDER.call]
      end

      # Whether qa makes the call for itself, rather than to pass on one of the suite's.
      def own?(point)
        return false unless point.path.start_with?(Project::TOOL)

        point.event == :c_call ? !point.callee_id.to_s.start_with?("__qa_") : owner_name(point).start_with?("QATool")
      end

      def note(point)
        refuse if point.event == :c_call && WRITERS.include?(point.method_id) && !writes_file?(point.self)
        calls_on(point.self).names[point.callee_id] = true
        refuse if native?(point) && (FORBIDDEN.include?(point.method_id) || !allowed?(point))
      end

      def writes_file?(receiver)
        File.equal?(receiver) || IO.equal?(receiver) || %w[File StringIO].include?(Core.class_name(receiver))
      end

      def calls_on(receiver)
        return @calls[ENV] ||= Context::Calls.new("ENV", true, {}) if ENV.equal?(receiver)

        is_module = Module === receiver # rubocop:disable Style/CaseEquality -- it may be a BasicObject
        owner = is_module ? receiver : Core::CLASS.bind_call(receiver)
        @calls[is_module ? owner.singleton_class : owner] ||=
          Context::Calls.new(Core::CLASS_NAME.bind_call(owner), is_module, {})
      end

      # Ruby reports its attribute readers as native, and has some of its own methods in Ruby.
      def native?(point)
        return point.path.start_with?("<internal:", Project::TOOL) if point.event == :call

        !(point.defined_class < Struct) && !Context.method_of(point.defined_class, point.method_id)&.source_location
      end

      def allowed?(point)
        name = owner_name(point)
        ENV.equal?(point.self) || OWNERS.include?(name[/\w*/]) || name.end_with?("Error", "::Mutex")
      end

      def owner_name(point)
        NAME.bind_call(point.defined_class).delete_prefix("#<Class:").chomp(">")
      end

      def refuse
        Core::EXIT.call(1)
      end
    end
  end
end
