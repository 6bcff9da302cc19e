# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Decides which database each worker uses in place of each of the suite's own, and makes it ready.
      #
      # A lone worker uses the suite's own. Several use copies, which the first loader makes from what its
      # boot left. A run that finds another under way only reads the suite's own: even its boot is on a copy.
      module Copies
        @enabled = @booting_first = false
        # Where this process goes in place of each location, and where each of qa's copies came from.
        @moves = {}
        @originals = {}
        @adopted = {}

        class << self
          def start(enabled:, first:)
            @enabled = enabled
            @booting_first = enabled && first
            read_plan unless first
          end

          def covers?(database)
            @enabled && database.copyable? && (copy?(database) || Configurations.for_tests?(database))
          end

          def copy?(database)
            @originals.key?(database.location)
          end

          def original(database)
            @originals.fetch(database.location, database.location)
          end

          # Call it before each connection.
          def redirect(config)
            join_checkout([config, *Configurations.declared]) if @booting_first
            move(config)
          end

          def maintaining_schema(&block)
            return yield unless @booting_first

            join_checkout(Configurations.declared)
            Numbers.guest? ? Numbers.with_variables(Subprocesses.all_variables, &block) : yield
          rescue ::ActiveRecord::NoDatabaseError
            @booting_first && create_missing ? retry : raise
          end

          # With `first_stays`, the first worker goes on with the databases that it booted on.
          def prepare(first_stays:)
            return unless @enabled

            needed = Configurations.pools.map { |pool| Database.of_pool(pool).identity }
            Rails.load_active_record unless Numbers.alone?
            join_checkout(Configurations.all) unless Configurations.all.empty?
            databases = covered(Configurations.all).select { |one| usable?(one, needed.include?(one.identity)) }
            Numbers.alone? ? databases.each(&:take_snapshot) : distribute(databases, first_stays)
          ensure
            @booting_first = false
            Turn.give_up
          end

          def start_worker
            read_plan
            Configurations.all.each { |config| move(config) }
            ENV.update(Subprocesses.variables)
          end

          private

          def covered(configs)
            configs.map { |config| Database.of(config) }.select { |database| covers?(database) }.uniq(&:identity)
          end

          # A replica has its primary's name, and so moves with it.
          def move(config)
            return if @moves.empty?

            database = Database.of(config)
            target = @moves[database.location]
            return if target.nil? || database.external? || Configurations::TEST_ENVIRONMENT !~ database.environment

            # Rails renames its own workers' databases by the same means.
            config._database = target
          end

          def join_checkout(configs)
            return Turn.take unless Numbers.guest?

            covered(configs).reject { |database| copy?(database) }.each do |database|
              @adopted[database.identity] ||= Refusals.explaining(database) { adopt(database) }
            end
            configs.each { |config| move(config) }
          end

          def adopt(database)
            Turn.take
            if Configurations.numbered?(database)
              first = Configurations.as_seen_by(1, database)
              first.copy_to([database.location]) if first && !database.exists? && first.exists?
            else
              boot_on_copy(database, database.copy_name(Numbers.own))
            end
            true
          ensure
            Turn.give_up
          end

          def boot_on_copy(database, copy)
            source = database.snapshot || database
            source.copy_to([copy]) if source.is_a?(SQLite) || source.exists?
            @moves[database.location] = copy
            @originals[copy] = database.location
          end

          # Rails then finds their schema stale, and loads it. Returns whether there were any.
          def create_missing
            missing = covered(Configurations.declared).grep(Server).reject(&:exists?)
            missing.each(&:create).any?
          rescue StandardError
            false
          end

          # database.yml may name a database that this suite never uses, and that is not there.
          def usable?(database, needed)
            return true if database.is_a?(SQLite) || connected?(database)
            return available?(database) unless needed

            Refusals.explaining(database) { database.exists? } || Refusals.refuse_missing(database)
          end

          def connected?(database)
            pools = Configurations.pools.select { |pool| Database.of_pool(pool).identity == database.identity }
            pools.flat_map(&:connections).any?(&:active?)
          end

          def available?(database)
            !Numbers.alone? && database.exists?
          rescue StandardError, LoadError
            false
          end

          def distribute(databases, first_stays)
            Configurations.disconnect
            plan = Numbers.all.map { |number| [number, @moves.dup] }.to_h
            numbers = Numbers.all.drop(first_stays || Numbers.guest? ? 1 : 0)
            databases.each do |database|
              targets = Refusals.explaining(database) { provide(database, numbers) }
              targets.each { |number, target| plan[number][database.location] = plan[number][original(database)] = target }
            end
            File.binwrite(plan_path, Marshal.dump([plan, @originals]))
          end

          # Returns each worker's location.
          def provide(database, numbers)
            return provide_numbered(database, numbers) if !copy?(database) && Configurations.numbered?(database)

            source = original(database)
            targets = numbers.map { |number| [number, database.at(source).copy_name(number)] }.to_h
            targets.each_value { |target| @originals[target] = source }
            database.copy_to(targets.values) unless targets.empty?
            targets
          end

          # Those that exist are the project's, with whatever rows they have.
          def provide_numbered(database, numbers)
            theirs = numbers.map { |number| [number, Configurations.as_seen_by(number, database)] }.to_h
            theirs.select! { |_, other| other && other.identity == database.at(other.location).identity }
            missing = theirs.values.reject(&:exists?).map(&:location) - [database.location]
            database.copy_to(missing) unless missing.empty?
            theirs.transform_values(&:location)
          end

          def read_plan
            return unless File.file?(plan_path)

            plan, @originals = Marshal.load(File.binread(plan_path)) # rubocop:disable Security/MarshalLoad
            @moves = plan.fetch(Numbers.own)
          end

          def plan_path
            "#{Numbers.scratch}/databases"
          end
        end
      end
    end
  end
end
