# frozen_string_literal: true

module QATool
  # The Ruby side of a run's conditions: clock, time zone, network sandbox and stress. Each checks that it took effect.
  module Conditions
    Lifecycle.on(:booting) do |loader|
      loader.settings.list(:conditions).each do |name|
        require_relative "conditions/#{name}"
        const_get(name.capitalize, false).apply(loader)
      end
    end

    # Names the Linux namespace of this kind that the process is in.
    def self.namespace(kind)
      File.readlink("/proc/self/ns/#{kind}")
    rescue SystemCallError
      nil
    end
  end
end
