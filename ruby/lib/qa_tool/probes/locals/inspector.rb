# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Writes values much as `inspect` would, but briefly, without secrets, and without calling any method
      # that the suite could have defined. An object with an `inspect` of its own is listed as `opaque`,
      # and shown by the text that the Sandbox got for it, if any.
      class Inspector
        LONGEST = 400
        LONGEST_STRING = 200
        MOST_ITEMS = 20
        DEEPEST = 4
        LARGEST_INTEGER_BITS = 1000

        # Core methods, saved at boot, so that neither a stub nor a subclass's override is called.
        CORE = {
          Kernel => %i[method instance_variables instance_variable_get], Module => %i[to_s],
          Array => %i[first size], Hash => %i[each_pair size], Struct => %i[each_pair]
        }.flat_map { |owner, names| names.map { |name| [[owner, name], owner.instance_method(name)] } }.to_h.freeze
        SIMPLE = [NilClass, TrueClass, FalseClass, Float, Regexp, Time, Proc, Encoding]
                 .map { |type| [type, type.instance_method(:inspect)] }.to_h.compare_by_identity.freeze
        SHAPES = { String => :string, Array => :array, Hash => :pairs, Struct => :struct, Kernel => :object,
                   Symbol => :symbol, Module => :type }.compare_by_identity.freeze

        attr_reader :secrets

        def initialize(secrets = Secrets.new, texts = {}.compare_by_identity)
          @secrets = secrets
          @texts = texts
          @opaque = {}.compare_by_identity
          @open = []
          @room = 0
        end

        def opaque
          @opaque.keys
        end

        def variables(scope)
          scope.map { |name, value| [name, Secrets.name?(name) ? hide(value) : text(value)] }.to_h
        end

        def text(value)
          @room = LONGEST
          cut(show(value), LONGEST)
        end

        private

        def hide(value)
          type_of(value).equal?(Capture::Text) ? value.text : @secrets.hide(value)
        end

        def show(value)
          room = @room
          describe(value).tap { |text| @room = room - text.size - 2 }
        rescue StandardError
          "#<#{Core.class_name(value)}>"
        end

        def describe(value)
          type = type_of(value)
          return value.text if type.equal?(Capture::Text)
          return integer(value) if type <= Integer
          return Json.text(SIMPLE[type].bind(value).call) if SIMPLE.key?(type)
          return relation(value) if defined?(::ActiveRecord) && relation?(type)

          shape = type <= Kernel ? SHAPES[core(Kernel, :method, value, :inspect).owner] : :object
          shape ? __send__(shape, value) : foreign(value)
        end

        def type_of(value)
          Core::CLASS.bind(value).call
        end

        def core(owner, name, receiver, *arguments, &block)
          CORE[[owner, name]].bind(receiver).call(*arguments, &block)
        end

        def integer(value)
          value.bit_length > LARGEST_INTEGER_BITS ? "#<Integer of #{value.bit_length} bits>" : value.to_s
        end

        def type(value)
          core(Module, :to_s, value)
        end

        def symbol(value)
          cut(Json.text(value.inspect), LONGEST_STRING)
        end

        # Shows a string. Secrets are hidden before it is truncated, which could leave half of one.
        def string(value)
          value = String.new(value)
          text = @secrets.scrub(Json.text(value[0, LONGEST_STRING + Secrets::LONGEST].inspect)[1..-2])
          text.size > LONGEST_STRING ? %("#{text[0, LONGEST_STRING]}…" (#{value.bytesize} bytes)) : %("#{text}")
        end

        def array(value)
          within(value, "[", "]", core(Array, :first, value, MOST_ITEMS), core(Array, :size, value)) do |item|
            show(item)
          end
        end

        def pairs(value)
          within(value, "{", "}", first_pairs(Hash, value), core(Hash, :size, value)) do |key, item|
            label = show(key)
            "#{label =~ /\A:(\w+[?!]?)\z/ ? "#{Regexp.last_match(1)}:" : "#{label} =>"} #{member(key, item)}"
          end
        end

        def struct(value)
          name = Core::CLASS_NAME.bind(type_of(value)).call
          within(value, "#<struct #{"#{name} " if name}", ">", first_pairs(Struct, value)) do |key, item|
            "#{key}=#{member(key, item)}"
          end
        end

        def object(value)
          names = core(Kernel, :instance_variables, value)
          within(value, "#<#{Core.class_name(value)}#{" " unless names.empty?}", ">", names) do |name|
            "#{name}=#{member(name, core(Kernel, :instance_variable_get, value, name))}"
          end
        end

        def foreign(value)
          @opaque[value] = true
          # Its own `inspect` may print a secret that it holds under any label.
          shape = object(value) unless @texts.key?(value)
          shape || cut(@secrets.scrub(@texts[value]), LONGEST)
        end

        def relation?(type)
          type.ancestors.any? { |ancestor| Core::CLASS_NAME.bind(ancestor).call == "ActiveRecord::Relation" }
        end

        # Shows a relation without its `inspect`, which would run the query. An association keeps its records in another
        # place.
        def relation(value)
          read = ->(holder, name) { core(Kernel, :instance_variable_get, holder, name) }
          association = read.call(value, :@association)
          holder = association || value
          records = read.call(holder, association ? :@target : :@records) if read.call(holder, :@loaded)
          model = read.call(value, :@klass) || read.call(value, :@model)
          "#<ActiveRecord::Relation of #{type(model)} #{records ? show(records) : "(not loaded)"}>"
        end

        def first_pairs(owner, value)
          found = []
          core(owner, :each_pair, value) { |key, item| break if (found << [key, item]).size > MOST_ITEMS }
          found
        end

        def member(name, value)
          Secrets.name?(name) ? @secrets.hide(value) : show(value)
        end

        def within(value, opening, closing, items, size = items.size, &block)
          return "#{opening}#{closing}" if items.empty?
          return "#{opening}…#{closing}" if @open.size >= DEEPEST || @open.any? { |outer| same?(outer, value) }

          parts = list(value, items, &block)
          parts << "… #{size - parts.size} more" if size > parts.size
          "#{opening}#{parts.join(", ")}#{closing}"
        end

        def list(value, items)
          @open << value
          items.first(MOST_ITEMS).each_with_object([]) { |item, parts| parts << yield(item) if @room > 40 }
        ensure
          @open.pop
        end

        def same?(left, right)
          BasicObject.instance_method(:equal?).bind(left).call(right)
        end

        def cut(text, size)
          text.size > size ? "#{text[0, size]}…" : text
        end
      end
    end
  end
end
