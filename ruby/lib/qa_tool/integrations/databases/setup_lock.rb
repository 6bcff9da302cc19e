# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # A file lock that keeps a run from copying the suite's own databases while another run's boot is setting them up.
      module SetupLock
        @file = nil

        class << self
          def acquire
            return if @file

            @file = File.open("#{WorkerSlots.home}/databases.lock", "a")
            @file.flock(File::LOCK_EX)
          end

          # Unlocks the file explicitly, since closing alone would leave the lock with any process that the boot has
          # forked.
          def release
            @file&.flock(File::LOCK_UN)
            @file&.close
            @file = nil
          end

          # Drops the lock in a checkpoint, which must not hold it while it waits. Each run that resumes takes it again.
          def pause
            return unless @file

            @file.close
            @file = nil
            Lifecycle.on(:resumed) { acquire }
          end
        end

        Lifecycle.on(:checkpointed) { pause }
      end
    end
  end
end
