# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Keeps one run from copying the suite's own databases while another's boot is still setting them up.
      module SetupLock
        @file = nil

        class << self
          def acquire
            return if @file

            @file = File.open("#{WorkerSlots.home}/databases.lock", "a")
            @file.flock(File::LOCK_EX)
          end

          # Closing alone would leave the lock with anything that the boot has forked.
          def release
            @file&.flock(File::LOCK_UN)
            @file&.close
            @file = nil
          end

          # A boot that waits for later runs must not hold the lock meanwhile, and each of them needs it again.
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
