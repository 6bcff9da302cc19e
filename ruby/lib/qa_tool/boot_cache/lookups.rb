# frozen_string_literal: true

module QATool
  module BootCache
    # Observes how a resident boot looks for files: listings, globs, tests for existence, and the search of `require`.
    # No watcher tells a resident boot that a file has come or gone.
    module Lookups
      GLOB = Dir.method(:glob)
      ENTRIES = Dir.method(:entries)
      # The files that Vim and Emacs keep beside one that is open.
      EDITOR_FILE = %r{(?:\A|/)\.(?:#[^/]*|[^/]+\.sw[a-p])\z}n.freeze
      MISSING_FEATURE = /\Acannot load such file -- (.+)/.freeze
      # The calls that FileAccess does not report, or not in enough detail.
      OBSERVED = [
        [File.singleton_class, %i[mtime ctime size size? zero? empty? stat lstat], "measuring(arguments[0])"],
        [File.singleton_class, %i[readable? writable? executable? symlink? ftype], "checking(arguments[0])"],
        [FileTest.singleton_class, %i[size size? zero? empty?], "measuring(arguments[0])"],
        [FileTest.singleton_class, %i[readable? writable? executable? symlink?], "checking(arguments[0])"],
        [Dir.singleton_class, %i[open new], "measuring(arguments[0])"]
      ].freeze

      # Notes the features that were not found, which the suite may go on without.
      module MissingFeatures
        def initialize(*)
          super
          Lookups.missing(Regexp.last_match(1)) if Observations.recording? && MISSING_FEATURE =~ message.scrub
        end
      end

      class << self
        def start
          @features = 0
          note_gems
          FileAccess.listen(self)
          OBSERVED.each { |owner, names, call| Wrapper.observe(owner, names, "BootCache::Lookups.#{call}") }
          LoadError.prepend(MissingFeatures)
        end

        def accessing(access, path, _recreated)
          case access
          when :check then checking(path)
          when :list then listing(path)
          when :glob then globbing(path)
          end
        end

        def checking(object)
          path = relevant(object)
          Observations.record(Project.relative(path)) { kind(path) } if path
        end

        # A folder's time stands for its listing, since it also changes when an editor saves a file by renaming.
        def measuring(object)
          path = relevant(object)
          (kind(path)&.first == "directory" ? listing(path) : Inputs.note(path)) if path
        end

        def missing(feature)
          folders = feature.start_with?("/", ".") ? [nil] : own_load_path
          folders.each { |folder| searching(Core::EXPAND.call(feature, folder)) }
        end

        # Records what could make `require` load other files than it has: a new gem, or a file of the same name that
        # comes earlier on the load path.
        def note_features
          return unless Observations.recording?

          note_gems
          own = own_load_path
          names = new_feature_names
          own.product(names).each { |folder, name| searching_within(folder, name) }
        end

        private

        # Look-ups within Ruby and its gems are left out, since a new gem shows in `specifications`. The folders are
        # noted here because RubyGems itself looks for files, and so cannot be asked at each look-up.
        def note_gems
          homes = defined?(Gem) ? Gem.path : []
          folders = homes + RbConfig::CONFIG.values_at(*Project::RUBY_FOLDERS).compact.reject(&:empty?)
          @installed = folders.map { |folder| "#{folder}/" }.reject { |folder| Project::ROOT.start_with?(folder) }
          homes.each { |home| list("#{home}/specifications") }
        end

        def relevant(object)
          path = FileAccess.path(object) if Observations.recording?
          path &&= Project.absolute(path)
          path unless path.nil? || Inputs.ignored?(path) || path.start_with?(*@installed)
        end

        def kind(path)
          stat = Inputs::STAT.call(path)
          [stat.ftype, stat.mode]
        rescue SystemCallError
          nil
        end

        def listing(object)
          path = relevant(object)
          list(path) if path
        end

        def list(path)
          Observations.record("the list of files in #{Project.relative(path)}") { names(ENTRIES.call(path)) }
        end

        def globbing(pattern)
          return unless relevant(pattern)

          base = pattern.start_with?("/") ? "" : "#{Dir.pwd.gsub(/[*?\[\]{}\\]/) { |special| "\\#{special}" }}/"
          absolute = base + pattern
          Observations.record("what matches #{Project.relative(pattern)}") { names(GLOB.call(absolute)) }
        end

        def names(paths)
          paths.map(&:b).grep_v(EDITOR_FILE).sort
        end

        def searching(path)
          [path, "#{path}.rb", "#{path}.#{RbConfig::CONFIG["DLEXT"]}"].each { |candidate| checking(candidate) }
        end

        # One missing folder stands for all the features below it.
        def searching_within(folder, name)
          top = "#{folder}/#{name[%r{\A[^/]*}]}"
          checking(Core::EXIST.call(top) ? "#{folder}/#{name}" : top)
        end

        def load_path
          $LOAD_PATH.map { |folder| Project.absolute(folder.to_s) }
        end

        def own_load_path
          load_path.select { |folder| Project.own?("#{folder}/") }
        end

        # The names by which the features that are new since the last call are found on the load path.
        def new_feature_names
          features = $LOADED_FEATURES.drop(@features)
          @features += features.size
          folders = load_path.map { |folder| [folder, true] }.to_h
          features.map { |feature| name_within(folders, feature) }.compact
        end

        def name_within(folders, feature)
          slash = feature.size
          while slash.positive? && (slash = feature.rindex("/", slash - 1))
            return feature[(slash + 1)..-1].sub(/\.\w+\z/, ".rb") if folders.key?(feature[0, slash])
          end
        end
      end
    end
  end
end
