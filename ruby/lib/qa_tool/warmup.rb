# frozen_string_literal: true

module QATool
  # Preloads in a worker what earlier children had to load, so that later children need not. A child reports the
  # libraries and autoloads that its tests loaded, and workers load them before their next fork. A native run reaches
  # that state too. Files that a test required by hand from the project, or wrote, are never preloaded.
  class Warmup
    GEM = /\Agem (\S+) (\S+)\z/.freeze
    BOOTED_AT = Time.now
    # Which of a worker's children look for lazy values. A search goes through every module.
    SEARCHING_CHILDREN = [1, 2, 8, 32].freeze
    # Library state that is slow to build, and is built on first use. `built` tests for it, and `build` builds it.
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

    # Whether lazy values can be built ahead. Their code is loaded here, since few runs need it. Under coverage,
    # a test that asks for a value must be seen to run its build.
    def self.lazy_values?
      return false unless RUBY_ENGINE == "ruby" && RUBY_VERSION >= "2.7" && !defined?(::Coverage)

      require_relative "lazy_value"
      true
    end

    def self.load_entry(entry)
      return MEMOS[entry].build.call if MEMOS.key?(entry)
      return (LazyValue.parse(entry).prepare if lazy_values?) if entry.start_with?("value ")

      name, version = GEM.match(entry)&.captures
      name ? Gem.loaded_specs.key?(name) || gem(name, version) : require(entry)
    end

    # Loads a recorded warm-up. It skips missing files, since the recording may come from another machine.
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
      @children = 0
      @finder = nil
    end

    # Loads the entries in the worker, before a fork. It raises if that has made the worker unsafe to fork.
    # `more_follow` says that enough children will follow to gain from a tidy heap or a lazy value.
    def load(entries, more_follow)
      trace_loading
      threads = ForkHazards.thread_places
      entries.each { |entry| Warmup.load_entry(entry) }
      started = ForkHazards.thread_places - threads
      raise ThreadError, "it starts a thread at #{started.first}" unless started.empty?

      choose_finder(more_follow)
      @first_nested.clear
      @known_features = $LOADED_FEATURES.size
      @known_gems = gems
      @heap.prepare if more_follow
    end

    # What this child's tests loaded, in load order. A file that another one required is left out, as that one loads it.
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
      (features.empty? ? [] : gems - @known_gems) + features.reverse + memos + (@finder ? @finder.entries : [])
    end

    private

    def choose_finder(more_follow)
      searches = SEARCHING_CHILDREN.include?(@children += 1) && more_follow && Warmup.lazy_values?
      @finder = (LazyValue::Finder.new if searches)
    end

    # Records the size of `$LOADED_FEATURES` when each file begins to load. A file is listed after those that it
    # required, so that size tells which they are. Ruby before 2.6 has no such event, and preloads the inner files
    # first.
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

    # The activated gems, as entries. Requiring a gem's file by its full path does not put the gem on the load path.
    def gems
      defined?(Gem) ? Gem.loaded_specs.map { |name, spec| "gem #{name} #{spec.version}" } : []
    end
  end
end
