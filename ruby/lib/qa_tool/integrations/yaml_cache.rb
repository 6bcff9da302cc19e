# frozen_string_literal: true

module QATool
  module Integrations
    # Keeps what Psych makes of large YAML files, such as an app's translations, in the compile cache. What it
    # makes of a text that a process parses again and again is kept in memory.
    #
    # Only data that follows from the text alone is kept. A tag may run code, and a time depends on the zone.
    module YamlCache
      TEXT_LOADERS = %i[safe_load unsafe_load].freeze
      FILE_LOADERS = %i[load_file safe_load_file unsafe_load_file].freeze
      MIN_BYTES = 8192
      TEXT_BYTES = (1024..262_144).freeze
      MOST_TEXTS = 64
      # The default of a wrapper's keywords, which leaves the choice to Psych.
      UNSET = Object.new.freeze
      # A `!` and a name, wherever a node can begin. The byte is the end of a byte order mark.
      TAG = /![^\s"](?<![^\s\[{,:\xBF]..)/n.freeze
      # The name of a class of times, as Marshal writes it.
      TIME = /:(?:\tTime|\tDate|\rDateTime)/n.freeze
      SIZE = File.method(:size?)
      DUMP = Marshal.method(:dump)
      LOAD = Marshal.method(:load)
      MAIN = (Ractor.current if defined?(Ractor))
      @texts = {}

      class << self
        def install(psych)
          return unless CompileCache.started?

          (FILE_LOADERS + TEXT_LOADERS).each { |name| wrap(psych, name) if known?(psych, name) }
          @methods = methods_in_use
        end

        # The result of the loader `name` for a file or a text. The block calls that loader with the options.
        def fetch(name, source, options)
          options = options.reject { |_, value| UNSET.equal?(value) }
          return yield(options) unless Ractor.current == MAIN && @methods == methods_in_use

          variant = "#{name} #{::Psych::VERSION} #{Encoding.default_internal} #{options.inspect}"
          return from_text(source, variant, options) { yield(options) } if TEXT_LOADERS.include?(name)

          from_file(source, variant, options) { yield(options) }
        end

        private

        # Whether an installed Psych has this loader, with one argument and then only keywords.
        def known?(psych, name)
          return false unless psych.respond_to?(name) && Project.installed?(psych.method(name).source_location[0])

          psych.method(name).parameters.map(&:first) - %i[key keyrest] == [:req]
        end

        # The wrapper has the loader's own parameters, since gems look at those to tell Psych's versions apart.
        def wrap(psych, name)
          (_, source), *rest = psych.method(name).parameters

          declared = rest.map do |type, key|
            type == :key ? "#{key}: ::QATool::Integrations::YamlCache::UNSET" : "**#{key}"
          end
          given = rest.map { |type, key| type == :key ? "#{key}: #{key}" : "**#{key}" }
          psych.singleton_class.class_eval(<<-RUBY, __FILE__, __LINE__ + 1) # rubocop:disable Style/DocumentDynamicEvalDefinition
            alias __qa_#{name} #{name}
            def #{name}(#{[source, *declared].join(", ")})
              ::QATool::Integrations::YamlCache.fetch(:#{name}, #{source}, { #{given.join(", ")} }) do |options|
                __qa_#{name}(#{source}, **options)
              end
            end
          RUBY
        end

        def from_file(file, variant, options)
          return yield unless (path = cacheable_path(file))

          header = CompileCache.header(path)
          dumped = CompileCache.read_data(path, variant, header)
          dumped ? restore(dumped, options) : yield.tap { |data| store(path, variant, header, data) }
        end

        # A text is kept in memory once it comes for the second time.
        def from_text(text, variant, options)
          return yield unless Core.class_name(text) == "String" && TEXT_BYTES.cover?(text.bytesize)

          key = "#{variant} #{text.encoding}\n".b << text.b
          return restore(@texts[key], options) if @texts[key]

          @texts.shift if @texts.size > MOST_TEXTS
          yield.tap { |data| @texts[key] = (dump(key, data) if @texts.key?(key)) }
        end

        # Marshal's own `freeze` misses strings that occur twice.
        def restore(dumped, options)
          options[:freeze] ? Ractor.make_shareable(LOAD.call(dumped)) : LOAD.call(dumped)
        end

        # The file's absolute path, if it is large and no test has written it.
        def cacheable_path(file)
          return unless %w[String Pathname].include?(Core.class_name(file))

          path = Core::EXPAND.call(file.to_s)
          return if SIZE.call(path).to_i < MIN_BYTES || Core::MTIME.call(path) >= Warmup::BOOTED_AT

          # Opening it tells --changed and a kept boot that the suite depends on it.
          Core::OPEN.call(path) { path } if Project.installed?(path) || Project.own?(path)
        rescue SystemCallError, ArgumentError
          nil
        end

        # A test that has stubbed one of these must see Psych at work.
        def methods_in_use
          [::File.method(:open), *%i[load parse safe_load].map { |name| ::Psych.method(name) },
           ::Psych::ScalarScanner.instance_method(:tokenize), ::Psych::Visitors::ToRuby.ancestors.first]
        end

        def store(path, variant, header, data)
          dumped = dump(header, data) if header == CompileCache.header(path)
          CompileCache.write_data(path, variant, header, dumped) if dumped
        rescue SystemCallError
          nil # It is parsed again next time.
        end

        # The data as bytes, or nil if it may not follow from the text alone.
        def dump(text, data)
          dumped = DUMP.call(data) if data.is_a?(Hash) && TAG !~ text
          dumped unless TIME =~ dumped
        rescue TypeError
          nil
        end
      end

      Definitions.on("Psych", "/psych.rb") { |psych| install(psych) }
    end
  end
end
