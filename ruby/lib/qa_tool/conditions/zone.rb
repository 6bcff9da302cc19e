# frozen_string_literal: true

module QATool
  module Conditions
    # Checks that the time zone took effect. qa has set TZ, but a Ruby that cannot find the zone's rules silently uses
    # UTC.
    module Zone
      def self.apply(loader)
        samples = loader.settings.integers(:zone_offsets).each_slice(2)
        return if samples.all? { |second, offset| Time.at(second).utc_offset == offset }

        raise StartupError, "--timezone #{loader.settings[:zone]} has no effect on this Ruby, whose TZ is " \
                            "#{ENV.fetch("TZ", "unset")}. See that it has tzdata, and that no wrapper sets TZ."
      end
    end
  end
end
