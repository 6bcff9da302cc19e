# frozen_string_literal: true

module QATool
  module BootCache
    # The environment variables that differ from one shell to the next, such as SHLVL. qa compares all others itself.
    # A resident boot depends only on those of these that it has read or set, and each run brings its own values.
    module Variables
      BY_NAME = %i[[] fetch key? has_key? include? member? assoc values_at slice []= store delete update merge!].freeze
      @used = {}

      class << self
        def start(settings)
          @values = values(settings)
          Wrapper.observe(ENV.singleton_class, BY_NAME, "BootCache::Variables.using(arguments)")
        end

        def using(arguments)
          return unless Observations.recording?

          names = arguments.flat_map { |argument| Hash.try_convert(argument)&.keys || [argument] }
          names.grep(String).map(&:dup).each do |name|
            @used[name] = true
            Observations.record("the variable #{name}") { @values[name] }
          end
        end

        # The environment without the variables that came from the shell.
        def others
          ENV.to_hash.reject { |name, value| @values[name] == value }
        end

        def resume(settings)
          names = @values.keys
          @values = values(settings)
          unused = (names | @values.keys).reject { |name| @used.key?(name) }
          Observations.without_recording { unused.each { |name| ENV[name] = @values[name] } }
        end

        private

        def values(settings)
          settings.list(:shell_variables).map { |setting| setting.split("=", 2) }.to_h
        end
      end
    end
  end
end
