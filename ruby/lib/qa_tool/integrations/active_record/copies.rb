# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Decides when a process switches from the suite's own databases to copies.
      #
      # A lone worker uses the suite's own databases. Several use copies, which the first loader makes after its boot. A
      # secondary run only reads the suite's own databases, so even its boot is on a copy.
      module Copies
        @enabled = false
        # Which boot this process is in, if any: the run's :first or a :later one.
        @boot = nil
        @seen = {}

        class << self
          def start(enabled:, first:)
            return unless (@enabled = enabled)

            @boot = first ? :first : :later
            Redirects.read
          end

          def covers?(database)
            @enabled && database.copyable? && (Redirects.copy?(database) || Configurations.for_tests?(database))
          end

          # Points a configuration at this process's database. Call it before each connection.
          def redirect(config)
            @boot ? redirect_boot([config, *Configurations.declared]) : Redirects.apply(config)
          end

          def maintaining_schema(&block)
            return yield unless @boot

            redirect_boot(Configurations.declared)
            WorkerSlots.with_variables(Subprocesses.all_variables, &block)
          rescue ::ActiveRecord::NoDatabaseError
            @boot == :first && create_missing ? retry : raise
          end

          def prepare
            return unless @enabled

            needed = Configurations.pools.map { |pool| Database.of_pool(pool).identity }
            Rails.load_active_record unless WorkerSlots.alone?
            redirect_boot(Configurations.all)
            databases = covered(Configurations.all).select { |one| usable?(one, needed.include?(one.identity)) }
            return if databases.empty?

            WorkerSlots.alone? ? databases.each(&:take_snapshot) : Provisioning.for_workers(databases)
          ensure
            @boot = nil
            SetupLock.release
          end

          def start_worker
            @boot = nil
            Redirects.read
            Configurations.all.each { |config| Redirects.apply(config) }
            ENV.update(Subprocesses.variables)
          end

          private

          def covered(configs)
            configs.map { |config| Database.of(config) }.select { |database| covers?(database) }.uniq(&:identity)
          end

          # Points a boot's configurations at the databases that it may use.
          def redirect_boot(configs)
            covered(configs).reject { |one| Redirects.copy?(one) || @seen[one.identity] }.each do |database|
              (WorkerSlots.secondary? ? Provisioning.isolate_boot(database) : SetupLock.acquire) if @boot == :first
              @seen[database.identity] = true
            end
            configs.each { |config| redirect_boot_config(config) }
          end

          def redirect_boot_config(config)
            Redirects.apply(config) do |database, copy|
              database.follow_deletion(copy) if @boot == :later && !@seen[copy] && Redirects.copy?(database.at(copy))
              @seen[copy] = true
            end
          end

          # Creates missing databases, and returns whether there were any. Rails then finds their schema stale, and
          # loads it.
          def create_missing
            covered(Configurations.declared).grep(Server).reject(&:exists?).each(&:create).any?
          rescue StandardError
            false
          end

          # Whether a database can be copied. database.yml may name one that this suite never uses, and that does not
          # exist.
          def usable?(database, needed)
            return true if database.is_a?(SQLite)
            return true if Configurations.pools_of(database).flat_map(&:connections).any?(&:active?)
            return available?(database) unless needed

            Errors.explaining(database) { database.exists? } || Errors.refuse_missing(database)
          end

          def available?(database)
            !WorkerSlots.alone? && database.exists?
          rescue StandardError, LoadError
            false
          end
        end
      end
    end
  end
end
