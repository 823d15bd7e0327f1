# frozen_string_literal: true

# Loaded by every Ruby that a check starts. It requires no library, not even JSON, since that would
# fix a gem's version before Bundler can.
module Devgate
  FOLDER = File.dirname(__dir__) #: String
  TREE = File.realpath(File.join(FOLDER, "tree")) #: String
  REQUEST_VARIABLE = "DEVGATE_TEST_REQUEST" #: String

  class << self
    #: () -> bool
    def wanted?
      ENV[REQUEST_VARIABLE] == File.join(FOLDER, "request.json")
    end

    # Runs the block once the class or module of that name has been defined.
    #: (String) { () -> void } -> void
    def after(name, &block)
      name_of = Module.instance_method(:name)
      TracePoint.new(:end) do |point|
        next unless name_of.bind(point.self).call == name

        point.disable
        block.call
      end.enable
    end

    #: (String) -> bool
    def asked?(flag)
      request.first.split.include?(flag)
    end

    #: (String?) -> bool
    def selected?(file)
      !asked?("narrows") || file.nil? || request.include?(relative(file))
    end

    #: (String) -> String
    def relative(file)
      @relatives ||= {}
      @relatives[file] ||= (File.exist?(file) ? File.realpath(file) : file).delete_prefix("#{TREE}/")
    end

    #: (Exception, bool) -> Hash[Symbol, untyped]
    def cause(error, asserted)
      { asserted: asserted, message: "#{error.class}: #{error.message}", stack: stack(error.backtrace) }
    end

    #: (Array[String]?) -> String
    def stack(backtrace)
      frames = (backtrace || []).map { |frame| File.absolute_path(frame) }
      frames.select { |frame| frame.start_with?("#{TREE}/") }.map { |frame| "at #{frame}" }.join("\n")
    end

    #: (untyped) -> String
    def json(value)
      case value
      when Hash then "{#{value.map { |key, inner| "#{json(key.to_s)}:#{json(inner)}" }.join(",")}}"
      when Array then "[#{value.map { |inner| json(inner) }.join(",")}]"
      when String
        text = value.dup.force_encoding("UTF-8").scrub
        "\"#{text.gsub(/["\\\x00-\x1f]/) { |character| format("\\u%04x", character.ord) }}\""
      else value.nil? ? "null" : value.to_s
      end
    end

    private

    # The flags, then the files that are asked for.
    #: () -> Array[String]
    def request
      @request ||= File.read(File.join(__dir__, "request"), encoding: "UTF-8").split("\0", -1)
    end
  end

  # One process's file. Its handles are opened at once, since tests replace `File` and `Time`.
  class Records
    #: () -> void
    def initialize
      # This hides the adapters from runners that tests start.
      ENV.delete(REQUEST_VARIABLE)
      @pid = Process.pid
      now = Process.clock_gettime(Process::CLOCK_REALTIME, :millisecond)
      @file = File.open(File.join(FOLDER, "records", "#{now}-#{@pid}"), "ab")
      @progress = File.open(File.join(FOLDER, "progress"), "ab")
      @failed = @complete = false
      write("start")
    end

    #: (Integer) -> void
    def expect(count)
      @progress.syswrite("#{count}\n")
    end

    #: (String, String?, Array[String], String, ?Array[Hash[Symbol, untyped]]) -> void
    def result(id, file, path, outcome, causes = [])
      @failed ||= %w[failed not-loaded].include?(outcome)
      write(result: { id: id, file: file, path: path, outcome: outcome, causes: causes })
      @progress.syswrite("+\n")
    end

    #: (String, Exception) -> void
    def not_loaded(file, error)
      name = Devgate.relative(file)
      result(name, name, [], "not-loaded", [Devgate.cause(error, false)])
    end

    #: (bool) -> void
    def close(complete)
      @complete = complete
      write(complete ? "end" : "cut-short")
    end

    # Whether the runner must exit with 0, so that the rest of the command goes on.
    #: () -> bool
    def hides_failures?
      @complete && @failed && Devgate.asked?("keep-going")
    end

    private

    #: (untyped) -> void
    def write(record)
      # A test may fork, and its child return into the runner.
      @file.syswrite("#{Devgate.json(record)}\n") if Process.pid == @pid
    end
  end
end

if Devgate.wanted?
  Dir.children(__dir__).grep(/_adapter\.rb\z/).each { |name| require File.join(__dir__, name) }
end
