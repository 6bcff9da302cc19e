# frozen_string_literal: true

module QATool
  module Integrations
    # Keeps what Psych makes of large YAML files, such as an app's translations, in the compile cache.
    #
    # Only data that follows from the text alone is kept. A tag may run code, and a time depends on the zone.
    module YamlCache
      LOADERS = %i[load_file safe_load_file unsafe_load_file].freeze
      MIN_BYTES = 8192
      # A `!` and a name, wherever a node can begin. The byte is the end of a byte order mark.
      TAG = /![^\s"](?<![^\s\[{,:\xBF]..)/n.freeze
      # The name of a class of times, as Marshal writes it.
      TIME = /:(?:\tTime|\tDate|\rDateTime)/n.freeze
      SIZE = File.method(:size?)
      DUMP = Marshal.method(:dump)
      LOAD = Marshal.method(:load)

      class << self
        def install(psych)
          return unless CompileCache.started?

          own = LOADERS.select do |name|
            psych.respond_to?(name) && Project.installed?(psych.method(name).source_location[0])
          end
          own.each { |name| cache(psych, name) }
          @methods = methods_in_use
        end

        def fetch(name, file = nil, options = {}, *more)
          path = cacheable_path(file) if options.is_a?(Hash) && more.empty?
          return yield unless path

          variant = "#{name} #{::Psych::VERSION} #{Encoding.default_internal} #{options.inspect}"
          header = CompileCache.header(path)
          dumped = CompileCache.read_data(path, variant, header)
          return yield.tap { |data| store(path, variant, header, data) } unless dumped

          # Marshal's own `freeze` misses strings that occur twice.
          options[:freeze] ? Ractor.make_shareable(LOAD.call(dumped)) : LOAD.call(dumped)
        end

        private

        def cache(psych, name)
          Patch.replace(psych.singleton_class, name) do |original|
            proc { |*arguments| YamlCache.fetch(name, *arguments) { original.bind_call(self, *arguments) } }
          end
        end

        # The file's absolute path, if it is large, no test has written it and nothing that would read it is stubbed.
        def cacheable_path(file)
          return unless %w[String Pathname].include?(Core.class_name(file)) && @methods == methods_in_use

          path = Core::EXPAND.call(file.to_s)
          return if SIZE.call(path).to_i < MIN_BYTES || Core::MTIME.call(path) >= Warmup::BOOTED_AT

          # Opening it tells --changed and a kept boot that the suite depends on it.
          Core::OPEN.call(path) { path } if Project.installed?(path) || Project.own?(path)
        rescue SystemCallError, ArgumentError
          nil
        end

        def methods_in_use
          [::File.method(:open), *%i[load parse safe_load].map { |name| ::Psych.method(name) },
           ::Psych::ScalarScanner.instance_method(:tokenize), ::Psych::Visitors::ToRuby.ancestors.first]
        end

        def store(path, variant, header, data)
          return if !data.is_a?(Hash) || TAG =~ header || header != CompileCache.header(path)

          dumped = DUMP.call(data)
          CompileCache.write_data(path, variant, header, dumped) unless TIME =~ dumped
        rescue TypeError, SystemCallError
          nil # It is parsed again next time.
        end
      end

      Definitions.on("Psych", "/psych.rb") { |psych| install(psych) }
    end
  end
end
