# frozen_string_literal: true

module Devgate
  # Records each test of test-unit, by listening beside the runner that prints them.
  class TestUnit
    #: (Test::Unit::UI::TestRunnerMediator) -> void
    def initialize(mediator)
      @records = Records.new
      @faults = []
      mediator.add_listener(Test::Unit::TestResult::FAULT) { |fault| @faults << fault }
      mediator.add_listener(Test::Unit::TestCase::FINISHED_OBJECT) { |test| record(test) }
    end

    #: () -> void
    def close
      # What is left failed outside any test, as in `startup`.
      @records.close(@faults.none?(&:critical?))
    end

    class << self
      attr_accessor :current #: TestUnit?
    end

    attr_reader :records #: Records

    private

    #: (Test::Unit::TestCase) -> void
    def record(test)
      own, @faults = @faults.partition { |fault| fault.test_name == test.name }
      failures = own.grep(Test::Unit::Failure) + own.grep(Test::Unit::Error)
      skipped = own.any? { |fault| fault.is_a?(Test::Unit::Omission) || fault.is_a?(Test::Unit::Pending) }
      outcome = failures.any? ? "failed" : skipped ? "skipped" : "passed"
      place = test.method(test.method_name).source_location
      path = [*test.class.name.to_s.split("::"), test.method_name.delete_prefix("test: ")]
      file = place && Devgate.relative(place.first)
      @records.result("#{test.class.name}##{test.local_name}", file, path, outcome, failures.map { |it| cause(it) })
    end

    #: (Test::Unit::Failure | Test::Unit::Error) -> Hash[Symbol, untyped]
    def cause(fault)
      return Devgate.cause(fault.exception, false) if fault.is_a?(Test::Unit::Error)

      { asserted: true, message: fault.message, stack: Devgate.stack(fault.location) }
    end

    # Opens and closes the records.
    module Mediator
      #: () -> Test::Unit::TestResult
      def run
        return super unless Devgate.wanted?

        TestUnit.current = TestUnit.new(self)
        super.tap { TestUnit.current.close }
      end
    end

    # Decides the exit code.
    module AutoRunner
      #: () -> bool
      def run
        super || TestUnit.current&.records&.hides_failures? == true
      end
    end
  end

  after("Test::Unit::UI::TestRunnerMediator") { Test::Unit::UI::TestRunnerMediator.prepend(TestUnit::Mediator) }
  after("Test::Unit::AutoRunner") { Test::Unit::AutoRunner.prepend(TestUnit::AutoRunner) }
end
