# frozen_string_literal: true

module Devgate
  # Records each test of Minitest, on which those of Rails are built.
  module Mini
    TEST_FILE = %r{\A(.*/(?:test_[^/]*|[^/]*_(?:test|spec))\.rb):\d}.freeze #: Regexp

    class << self
      attr_accessor :records #: Records?
      attr_accessor :ran_to_end #: bool?

      #: (Minitest::Result) -> void
      def record(result)
        # A spec's number changes when another is added above it.
        name = result.name.sub(/\Atest_\d{4}_/, "")
        owner = result.respond_to?(:klass) ? result.klass.to_s : result.class.to_s
        file = result.source_location.first if result.respond_to?(:source_location)
        outcome = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
        causes = outcome == "failed" ? result.failures.map { |failure| cause(failure) } : []
        file = file && File.file?(file) ? Devgate.relative(file) : nil
        records.result("#{owner}##{name}", file, [*owner.split("::"), name], outcome, causes)
      end

      # A test file that raises as it is loaded ends the process before Minitest starts.
      #: (Exception?) -> void
      def record_load_error(error)
        error = error.success? ? nil : error.cause if error.is_a?(SystemExit)
        return unless error && Devgate.wanted?

        places = [*error.backtrace&.reverse, error.message].map { |place| File.absolute_path(place) }
        files = places.map { |place| place[TEST_FILE, 1] }.compact
        file = files.find { |name| name.start_with?("#{TREE}/") && !name.include?("/vendor/") }
        Records.new.not_loaded(file, error) if file
      end

      private

      #: (Minitest::Assertion) -> Hash[Symbol, untyped]
      def cause(failure)
        return Devgate.cause(failure, true) unless failure.is_a?(Minitest::UnexpectedError)

        Devgate.cause(failure.error, false)
      end
    end

    # The reporter that holds all others. Rails' parallel workers report to it too.
    module Reporter
      #: () -> void
      def start
        Mini.records = @devgate_records = Records.new if Devgate.wanted?
        super
      end

      #: (Minitest::Result) -> void
      def record(result)
        Mini.record(result) if @devgate_records
        super
      end

      #: () -> void
      def report
        @devgate_records&.close(Mini.ran_to_end == true)
        super
      end

      #: () -> bool
      def passed?
        super || @devgate_records&.hides_failures? == true
      end
    end

    # Minitest reports after an interrupt too, which is how Rails fails fast.
    module Suites
      # Minitest 6 gave the method another name.
      %i[__run run_all_suites].each do |name|
        define_method(name) { |*args| super(*args).tap { Mini.ran_to_end = true } }
      end
    end

    # Narrows the run.
    module Selection
      #: () -> Array[String]
      def runnable_methods
        super.select { |name| Devgate.selected?(instance_method(name).source_location&.first) }
      end
    end

    # Skips a test before its setup.
    module Listing
      #: () -> Minitest::Result
      def run
        self.time = 0
        failures << Minitest::Skip.new("only listed").tap { |skip| skip.set_backtrace(caller) }
        Minitest::Result.from(self)
      end
    end
  end

  after("Minitest::CompositeReporter") do
    Minitest::CompositeReporter.prepend(Mini::Reporter)
    Minitest.singleton_class.prepend(Mini::Suites)
  end
  after("Minitest::Test") do
    Minitest::Test.singleton_class.prepend(Mini::Selection) if asked?("narrows")
    Minitest::Test.prepend(Mini::Listing) if asked?("lists-only")
  end
  at_exit { Mini.record_load_error($!) }
end
