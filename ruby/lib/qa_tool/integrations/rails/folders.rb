# frozen_string_literal: true

module QATool
  module Integrations
    module Rails
      # Gives each worker its own folders for Active Storage's disk service and the file cache store.
      module Folders
        # Moves the disk service's root. It is prepended, because services are built on demand and cannot be changed
        # beforehand.
        module Disk
          def root
            Folders.own(super)
          end
        end

        class << self
          def add_suite_info(info)
            store = ::Rails.cache if Rails.application&.initialized?
            return unless Core.class_name(store) == "ActiveSupport::Cache::FileStore"
            return if store.instance_variable_defined?(:@cache_path) && store.respond_to?(:cache_path)

            UnknownVersion.report(info, "ActiveSupport", "give each worker its own file cache")
          end

          def start_worker(recorder)
            return if WorkerSlots.alone? || !defined?(::ActiveSupport)

            @folder = folder(WorkerSlots.own)
            separate_caches
            return unless defined?(::ActiveStorage)

            ::ActiveSupport.on_load(:active_storage_blob) do
              require "active_storage/service/disk_service"
              Folders.separate_disks(::ActiveStorage::Service::DiskService, recorder)
            end
          end

          # The service loads on demand, which is too late to choose one process.
          def separate_disks(service, recorder)
            return service.prepend(Disk) if service.method_defined?(:root)

            recorder.note(:warning, "qa cannot move this version of Active Storage's disk service, so the workers " \
                                    "share its folder. Use --jobs 1 if their files collide.")
          end

          def own(path)
            path.to_s.start_with?(@folder) ? path : File.join(@folder, File.expand_path(path))
          end

          # Copies existing attachments into each worker's folder, since the database's seed rows may have some.
          def copy_seed_files
            return if WorkerSlots.alone? || !seeded_blobs?

            ::ActiveStorage::Blob.find_each do |blob|
              path = blob.service.path_for(blob.key) if blob.service.respond_to?(:path_for)
              WorkerSlots.all.each { |number| copy(File.expand_path(path), folder(number)) } if path && File.file?(path)
            end
          end

          private

          def folder(number)
            "#{WorkerSlots.scratch}/files-#{number}"
          end

          def copy(path, folder)
            FileUtils.mkdir_p(File.dirname(folder + path))
            FileUtils.cp(path, folder + path)
          end

          def seeded_blobs?
            return false unless defined?(::ActiveStorage) && ActiveRecord::Configurations.loaded?

            ::ActiveRecord::Base.connection_pool.with_connection do |connection|
              connection.table_exists?("active_storage_blobs") &&
                connection.select_value("SELECT 1 FROM active_storage_blobs LIMIT 1")
            end
          rescue ::ActiveRecord::ActiveRecordError
            false
          end

          # Moves each file cache store in place. A store has no setter, and other objects hold it, so it cannot be
          # replaced.
          def separate_caches
            return if ::ActiveSupport.autoload?(:Cache) || !defined?(::ActiveSupport::Cache::FileStore)
            return if ::ActiveSupport::Cache.autoload?(:FileStore)

            ObjectSpace.each_object(::ActiveSupport::Cache::FileStore).to_a.each do |store|
              store.instance_variable_set(:@cache_path, own(store.cache_path)) if store.respond_to?(:cache_path)
            end
          end
        end
      end
    end
  end
end
