# frozen_string_literal: true

module QATool
  # Spares each child the loading that earlier ones did. A child reports the libraries and autoloads
  # that its tests brought in, and workers load them before their next fork. A native run reaches that
  # state too. Files that a test required by hand from the project, or wrote, are never carried over.
  class Warmup
    GEM = /\Agem (\S+) (\S+)\z/.freeze
    BOOTED_AT = Time.now
    # A library's state that is slow to build, and is built on first use and kept: whether it has been, and how.
    Memo = Struct.new(:built, :build)
    MEMOS = {} # rubocop:disable Style/MutableConstant

    # Notes the paths that are set to be autoloaded.
    module Autoloads
      PATHS = {} # rubocop:disable Style/MutableConstant

      def autoload(name, path)
        PATHS[path.to_s.chomp(".rb")] = true
        super
      end
    end

    def self.track_autoloads
      Module.prepend(Autoloads)
    end

    def self.autoloaded?(feature)
      path = feature.chomp(".rb")
      return true if Autoloads::PATHS.key?(path)

      parts = path.split("/")
      (1...parts.size).any? { |count| Autoloads::PATHS.key?(parts.last(count).join("/")) }
    end

    def self.memo(name, built, &build)
      MEMOS["memo #{name}"] = Memo.new(built, build)
    end

    def self.load_entry(entry)
      return MEMOS[entry].build.call if MEMOS.key?(entry)

      name, version = GEM.match(entry)&.captures
      name ? Gem.loaded_specs.key?(name) || gem(name, version) : require(entry)
    end

    # A warm-up that was recorded on another machine may name files that are not on this one.
    def self.replay(entries)
      entries.each do |entry|
        begin
          load_entry(entry)
        rescue LoadError
          next
        end
      end
    end

    def initialize
      @first_nested = {}
      @known_features = 0
      @known_gems = []
      @trace = nil
      @heap = Heap.new
    end

    # In the worker, before a fork. It raises if the worker can no longer be trusted.
    def load(entries)
      trace_loading
      threads = ForkHazards.thread_places
      entries.each { |entry| Warmup.load_entry(entry) }
      started = ForkHazards.thread_places - threads
      raise ThreadError, "it starts a thread at #{started.first}" unless started.empty?

      @first_nested.clear
      @known_features = $LOADED_FEATURES.size
      @known_gems = gems
      @heap.prepare
    end

    # In the child, after its tests: what to load, in order. A file stands for all that it loaded itself.
    def learned
      features = []
      index = $LOADED_FEATURES.size - 1
      while index >= @known_features
        feature = $LOADED_FEATURES[index]
        if carries_over?(feature)
          features << feature
          index = [@first_nested.fetch(feature, index), index].min
        end
        index -= 1
      end
      memos = MEMOS.keys.select { |name| MEMOS[name].built.call }
      (features.empty? ? [] : gems - @known_gems) + features.reverse + memos
    end

    private

    # A feature is listed once it has loaded, so after those that it required. Knowing where the list
    # stood when it began tells them apart. Ruby before 2.6 cannot say, and loads the inner ones first.
    def trace_loading
      return if @trace || !TracePoint.method_defined?(:instruction_sequence)

      @trace = TracePoint.new(:script_compiled) do |point|
        @first_nested[point.instruction_sequence.path] = $LOADED_FEATURES.size unless point.eval_script
      end
      @trace.enable
    end

    def carries_over?(feature)
      feature.start_with?("/") && (Project.installed?(feature) || Warmup.autoloaded?(feature)) &&
        Core::MTIME.call(feature) < BOOTED_AT
    rescue SystemCallError
      false
    end

    # Requiring a gem's file by its full path does not put the gem on the load path.
    def gems
      defined?(Gem) ? Gem.loaded_specs.map { |name, spec| "gem #{name} #{spec.version}" } : []
    end
  end
end
