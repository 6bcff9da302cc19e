# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Keeps one run from copying the suite's own databases while another's boot is still setting them up.
      module Turn
        @file = nil

        class << self
          def take
            return if @file

            @file = File.open("#{Numbers.home}/databases.lock", "a")
            @file.flock(File::LOCK_EX)
          end

          # Closing alone would leave the lock with anything that the boot has forked.
          def give_up
            @file&.flock(File::LOCK_UN)
            @file&.close
            @file = nil
          end

          # A boot that waits for later runs must not hold the lock meanwhile, and each of them needs it again.
          def pause
            return unless @file

            @file.close
            @file = nil
            Lifecycle.on(:resumed) { take }
          end
        end

        Lifecycle.on(:pausing) { pause }
      end
    end
  end
end
