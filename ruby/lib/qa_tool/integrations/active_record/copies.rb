# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Decides when a process leaves the suite's own databases for copies.
      #
      # A lone worker uses the suite's own. Several use copies, which the first loader makes from what its
      # boot left. A run that finds another under way only reads the suite's own: even its boot is on a copy.
      module Copies
        @enabled = false
        # Which boot this process is in, if any: the run's :first or a :later one.
        @boot = nil
        @seen = {}

        class << self
          def start(enabled:, first:)
            return unless (@enabled = enabled)

            @boot = first ? :first : :later
            Moves.read
          end

          def covers?(database)
            @enabled && database.copyable? && (Moves.copy?(database) || Configurations.for_tests?(database))
          end

          # Call it before each connection.
          def redirect(config)
            @boot ? settle([config, *Configurations.declared]) : Moves.apply(config)
          end

          def maintaining_schema(&block)
            return yield unless @boot

            settle(Configurations.declared)
            Numbers.with_variables(Subprocesses.all_variables, &block)
          rescue ::ActiveRecord::NoDatabaseError
            @boot == :first && create_missing ? retry : raise
          end

          def prepare
            return unless @enabled

            needed = Configurations.pools.map { |pool| Database.of_pool(pool).identity }
            Rails.load_active_record unless Numbers.alone?
            settle(Configurations.all)
            databases = covered(Configurations.all).select { |one| usable?(one, needed.include?(one.identity)) }
            return if databases.empty?

            Numbers.alone? ? databases.each(&:take_snapshot) : Provisioning.for_workers(databases)
          ensure
            @boot = nil
            Turn.give_up
          end

          def start_worker
            @boot = nil
            Moves.read
            Configurations.all.each { |config| Moves.apply(config) }
            ENV.update(Subprocesses.variables)
          end

          private

          def covered(configs)
            configs.map { |config| Database.of(config) }.select { |database| covers?(database) }.uniq(&:identity)
          end

          # Puts a boot on the databases that it may use.
          def settle(configs)
            covered(configs).reject { |one| Moves.copy?(one) || @seen[one.identity] }.each do |database|
              (Numbers.guest? ? Provisioning.for_guests_boot(database) : Turn.take) if @boot == :first
              @seen[database.identity] = true
            end
            configs.each { |config| move_boot(config) }
          end

          def move_boot(config)
            Moves.apply(config) do |database, target|
              database.follow_deletion(target) if @boot == :later && !@seen[target] && Moves.copy?(database.at(target))
              @seen[target] = true
            end
          end

          # Rails then finds their schema stale, and loads it. Returns whether there were any.
          def create_missing
            covered(Configurations.declared).grep(Server).reject(&:exists?).each(&:create).any?
          rescue StandardError
            false
          end

          # database.yml may name a database that this suite never uses, and that is not there.
          def usable?(database, needed)
            return true if database.is_a?(SQLite)
            return true if Configurations.pools_of(database).flat_map(&:connections).any?(&:active?)
            return available?(database) unless needed

            Refusals.explaining(database) { database.exists? } || Refusals.refuse_missing(database)
          end

          def available?(database)
            !Numbers.alone? && database.exists?
          rescue StandardError, LoadError
            false
          end
        end
      end
    end
  end
end
