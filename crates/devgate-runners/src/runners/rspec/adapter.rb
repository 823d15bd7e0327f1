# frozen_string_literal: true

module Devgate
  # Records each example of RSpec.
  module Rspec
    class << self
      attr_accessor :records #: Records?
      attr_accessor :waiting #: Integer?

      # Examples of one name are numbered as they are written, since they may run in any order.
      #: () -> void
      def name_examples
        counts = Hash.new(0)
        @names = RSpec.world.all_examples.to_h do |example|
          file = Devgate.relative(example.metadata[:rerun_file_path])
          path = [*example.example_group.parent_groups.reverse.map(&:description), title(example)]
          id = [file, *path].join(" > ")
          [example.id, [(counts[id] += 1) > 1 ? "#{id} ##{counts[id]}" : id, file, path]]
        end
      end

      #: (RSpec::Core::Example) -> void
      def record(example)
        self.waiting -= 1
        result = example.execution_result
        ran = result.status != :pending && !Devgate.asked?("lists-only")
        outcome = ran ? result.status.to_s : "skipped"
        names = @names[example.id]
        records.result(*names, outcome, result.status == :failed ? causes(result.exception) : []) if names
      end

      private

      # RSpec names `it { is_expected.to eq 1 }` only once it has run, and by how far it came.
      #: (RSpec::Core::Example) -> String
      def title(example)
        return example.metadata[:description] unless example.metadata[:description].empty?

        file, line = example.metadata.values_at(:absolute_file_path, :line_number)
        File.file?(file) ? File.readlines(file)[line - 1].to_s.scrub.strip : ""
      end

      #: (Exception) -> Array[Hash[Symbol, untyped]]
      def causes(error)
        return error.all_exceptions.flat_map { |inner| causes(inner) } if error.respond_to?(:all_exceptions)

        [Devgate.cause(error, error.class.name.to_s.match?(/\ARSpec::.*Expectation/))]
      end
    end

    # Opens and closes the records.
    module Runner
      #: (*untyped) -> Integer
      def run(*)
        return super unless Devgate.wanted? && !options.options[:runner]

        records = Rspec.records = Records.new
        status = super
        Rspec.records = nil
        records.close(Rspec.waiting == 0 && !world.wants_to_quit)
        records.hides_failures? ? 0 : status
      end
    end

    # Narrows the run.
    module Configuration
      #: () -> Array[String]
      def files_to_run
        super.select { |file| Devgate.selected?(file) }
      end

      #: () -> bool
      def fail_if_no_examples
        super && !Devgate.asked?("narrows")
      end

      #: () -> bool
      def dry_run?
        super || Devgate.asked?("lists-only")
      end
    end

    # Listens beside the project's formatters. A test's own reporter is left alone.
    module Reporter
      #: (Integer, *untyped) -> void
      def start(count, *)
        if Rspec.records && !Rspec.waiting
          @devgate_listens = true
          Rspec.records.expect(Rspec.waiting = count)
          Rspec.name_examples
        end
        super
      end

      #: (RSpec::Core::Example) -> void
      def example_finished(example)
        Rspec.record(example) if @devgate_listens
        super
      end

      #: () -> bool
      def fail_fast_limit_met?
        !@devgate_listens && super
      end

      #: (Exception, String) -> void
      def notify_non_example_exception(error, context)
        file = context[/\A(?:An error occurred while|While) loading (.+?)(?:\.\z| a `raise)/, 1]
        if file
          Rspec.records&.not_loaded(File.file?(file) ? file : "spec/#{file}.rb", error)
        elsif @devgate_listens
          Rspec.records.result(context, nil, [], "failed", [Devgate.cause(error, false)])
        end
        super
      end
    end
  end

  after("RSpec::Core::Runner") { RSpec::Core::Runner.prepend(Rspec::Runner) }
  after("RSpec::Core::Configuration") { RSpec::Core::Configuration.prepend(Rspec::Configuration) }
  after("RSpec::Core::Reporter") { RSpec::Core::Reporter.prepend(Rspec::Reporter) }
end
