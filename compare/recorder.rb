# frozen_string_literal: true

# Writes the outcome of each test of a native run to the file that COMPARE_RECORD names. RUBYOPT loads it.
#
# It shares no code with qa, so that a fault of qa cannot hide itself. It loads no library and only listens.
module CompareRecorder
  # Records the first reporter to start. A later one belongs to a test that runs tests of its own.
  module RSpecReporter
    def start(*)
      CompareRecorder.claim(self)
      super
    end

    def example_finished(example)
      outcome = { passed: "passed", failed: "failed", pending: "skipped" }[example.execution_result.status]
      CompareRecorder.record(self, outcome, example.id.sub(%r{\A\./}, ""))
      super
    end
  end

  module MinitestReporter
    def start
      CompareRecorder.claim(self)
      super
    end

    def record(result)
      outcome = result.passed? ? "passed" : "failed"
      name = result.respond_to?(:klass) ? result.klass : result.class.name
      CompareRecorder.record(self, result.skipped? ? "skipped" : outcome, CompareRecorder.id(name, result.name))
      super
    end
  end

  module TestUnitMediator
    def run
      CompareRecorder.listen(self) if CompareRecorder.claim(self)
      super
    end
  end

  HOOKS = { "RSpec::Core::Reporter" => RSpecReporter, "Minitest::CompositeReporter" => MinitestReporter,
            "Test::Unit::UI::TestRunnerMediator" => TestUnitMediator }.freeze
  NAME = Module.instance_method(:name)

  class << self
    def install
      @path = ENV.fetch("COMPARE_RECORD", nil)
      @trace = TracePoint.new(:end) do |point|
        hook = HOOKS[NAME.bind(point.self).call]
        point.self.prepend(hook) if hook
      end
      @trace.enable if @path
    end

    # Makes this reporter the one that is recorded, unless there is one. The processes that tests start are not
    # recorded, so the variables go. Tests stub IO, so the method that writes is taken before any test runs.
    def claim(reporter)
      return false if @reporter

      @trace.disable
      ENV.delete("COMPARE_RECORD")
      options = ENV.fetch("RUBYOPT", "").split - ["-r#{__FILE__}"]
      ENV["RUBYOPT"] = options.empty? ? nil : options.join(" ")
      @write = File.new(@path, "ab").method(:syswrite)
      @reporter = reporter
      true
    end

    def record(reporter, outcome, id)
      @write.call("#{outcome} #{[id].pack("m0")}\n") if reporter.equal?(@reporter)
    end

    def id(class_name, test_name)
      "#{(class_name || "(anonymous class)").to_s.b}##{test_name.to_s.b}"
    end

    def listen(mediator)
      faults = []
      mediator.add_listener(Test::Unit::TestCase::STARTED_OBJECT) { faults.clear }
      mediator.add_listener(Test::Unit::TestResult::FAULT) { |fault| faults << fault.label }
      mediator.add_listener(Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        name = test.class.name
        record(mediator, test_unit_outcome(faults), id(name, test.name.chomp("(#{name})")))
      end
    end

    private

    def test_unit_outcome(faults)
      return "failed" if (faults & %w[Failure Error]).any?

      (faults & %w[Pending Omission]).any? ? "skipped" : "passed"
    end
  end
end

CompareRecorder.install
