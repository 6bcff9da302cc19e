# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # A SQLite database. Its copies lie outside the project, in one folder for each worker number.
      class SQLite < Database
        IN_MEMORY = /\A(?:file:)?:memory:|mode=memory|\A\z/.freeze
        SIDE_FILES = %w[-wal -shm -journal].freeze
        MAX_SNAPSHOT_BYTES = 64 * 1024 * 1024
        BUSY_MILLISECONDS = 30_000
        DONE = 101

        # Keeps commits to a copy from waiting for the disk. A copy that a crash has damaged is made again.
        module NoDurability
          def initialize(file, *_options, &block)
            super
            execute("PRAGMA synchronous = OFF") if !block && file.to_s.start_with?("#{WorkerSlots.home}/")
          end
          ruby2_keywords(:initialize) if respond_to?(:ruby2_keywords, true)
        end

        Definitions.on("SQLite3::Database", "/sqlite3/database.rb") { |database| database.prepend(NoDurability) }

        def in_memory?
          IN_MEMORY =~ settings[:database].to_s ? true : false
        end

        def location
          return super if in_memory?

          root = defined?(::Rails.root) && ::Rails.root ? ::Rails.root.to_s : Project::ROOT
          File.expand_path(super.sub(/\Afile:([^?]*).*/, '\1'), root)
        end

        def identity
          Project.relative(location)
        end

        def copy_name(number)
          "#{WorkerSlots.home}/#{number}/#{flat_name}"
        end

        def exists?
          !File.size?(location).nil?
        end

        def copy_to(paths)
          require "fileutils"
          paths.each do |path|
            next if exists? && complete?(location) && complete?(path) && File.file?(path) && FileUtils.cmp(location,
                                                                                                           path)

            FileUtils.rm_f([path, *SIDE_FILES.map { |suffix| path + suffix }])
            FileUtils.mkdir_p(File.dirname(path))
            next unless exists?

            complete?(location) ? IO.copy_stream(location, path) : back_up(path)
          end
        end

        # Deletes a copy if the original is gone. A helper may delete the file to rebuild it, and must then find no
        # tables.
        def follow_deletion(copy)
          copy_to([copy]) unless exists?
        end

        def url(_base)
          "#{adapter}:#{escape(location)}"
        end

        # Saves the file as it is before tests write to it, for a run that starts meanwhile.
        def take_snapshot
          copy_to([snapshot_path(WorkerSlots.scratch)]) if exists? && File.size(location) <= MAX_SNAPSHOT_BYTES
        end

        def snapshot
          found = at(snapshot_path(WorkerSlots.primary_scratch))
          found if found.exists?
        end

        private

        def snapshot_path(scratch)
          "#{scratch}/snapshot-#{flat_name}"
        end

        def flat_name
          identity.gsub("-", "--").tr("/", "-")
        end

        # Whether the file alone holds the whole database, with nothing in a write-ahead log or a journal.
        def complete?(path)
          %w[-wal -journal].none? { |suffix| File.size?(path + suffix) }
        end

        def back_up(path)
          require "sqlite3"
          source, target = [location, path].map { |file| ::SQLite3::Database.new(file) }
          source.busy_timeout = BUSY_MILLISECONDS
          backup = ::SQLite3::Backup.new(target, "main", source, "main")
          status = backup.step(-1)
          backup.finish
          raise IOError, "SQLite's backup ended with code #{status}" unless status == DONE
        ensure
          [source, target].compact.each(&:close)
        end
      end
    end
  end
end
