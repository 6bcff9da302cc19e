# frozen_string_literal: true

module QATool
  module BootCache
    # Lets a resident boot pay once for what tests would load on first use in every run: the files that gems autoload,
    # and the memos of Warmup. The project's own autoloads are left out, and so is whatever needs a `require`, since a
    # test could come to pass only because an earlier run had loaded it.
    module LazyLoads
      @loaded = nil
      @premises = nil
      @preloaded = []

      class << self
        # Starts to learn, once the boot is over. The entries are appended to `list`.
        def start(list)
          @loaded = []
          Lifecycle.on(:worker_stopping) { save(list) }
          Lifecycle.on(:process_exiting) { save(list) }
        end

        def loading(path)
          @loaded&.push(path)
        end

        # Loads the entries. It returns the first that failed, if any, and strikes that off `list`.
        def preload(entries, list)
          failed = (entries - @preloaded).find { |entry| !load_entry(entry) }
          append(list, ["!#{failed}"]) if failed
          @preloaded |= entries
          @premises = premises if @premises.nil?
          failed
        end

        # Whether code that came after the preloading has changed what that may have read.
        def outdated?
          !@premises.nil? && @premises != premises
        end

        private

        def load_entry(entry)
          Warmup.load_entry(entry) if Warmup::MEMOS.key?(entry) || autoload?(entry)
          ForkHazards.thread_places.empty?
        rescue Exception
          false
        end

        def autoload?(path)
          Project.installed?(path) && Warmup.autoloaded?(path)
        end

        def premises
          [Variables.others, (::I18n.load_path.dup if defined?(::I18n.load_path))]
        end

        def save(list)
          memos = Warmup::MEMOS.keys.select { |name| Warmup::MEMOS[name].built.call }
          known = Core::EXIST.call(list) ? Core::OPEN.call(list, "r:utf-8", &:read).split("\n") : []
          entries = (@loaded.slice!(0..-1).select { |path| autoload?(path) } + memos) - known
          append(list, entries) if entries.any?
        rescue StandardError
          nil # A test has left a stub behind.
        end

        def append(list, entries)
          Core::OPEN.call(list, "ab") { |file| file.write(entries.map { |entry| "#{entry}\n" }.join) }
        end
      end
    end
  end
end
