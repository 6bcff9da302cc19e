# frozen_string_literal: true

%w[finder state context trial].each { |name| require_relative "lazy_value/#{name}" }

module QATool
  # A slow value that a module builds on first use, as in `def self.config = @config ||= ...`.
  #
  # A worker builds it once, and sets it aside. A child gets it at the moment that a test asks for it, and only if all
  # that the build depended on is still the same. Otherwise the child builds its own, as it would with no warm-up.
  class LazyValue
    ENTRY = /\Avalue (\S+)\.(\S+) (@\S+)\z/.freeze

    # The value that a warm-up entry names.
    def self.parse(entry)
      owner, reader, variable = ENTRY.match(entry).captures
      new(owner, reader.to_sym, variable.to_sym)
    end

    # The constant with this name, if it is loaded.
    def self.lookup(name)
      name.split("::").inject(Object) do |outer, inner|
        return nil if !outer.is_a?(Module) || !outer.const_defined?(inner, false) || outer.autoload?(inner)

        outer.const_get(inner, false)
      end
    rescue NameError
      nil
    end

    def initialize(owner, reader, variable)
      @owner = LazyValue.lookup(owner)
      @reader = reader
      @variable = variable
    end

    # Builds the value, if a trial shows that it is slow and harmless.
    def prepare
      return unless @owner.is_a?(Module) && @owner.respond_to?(@reader, true) && !built?

      reader = Finder::METHOD.bind(@owner).call(@reader)
      return unless (context = Trial.run(reader))

      context.remember
      reader.call
      await(reader, context, context.state.take_changes)
    end

    private

    def built?
      @owner.instance_variable_get(@variable) if @owner.instance_variable_defined?(@variable)
    end

    def await(reader, context, changes)
      worker = Core::PID.call
      TracePoint.new(:call) do |trace|
        next if Core::PID.call == worker || !trace.self.equal?(@owner)

        trace.disable
        changes.each { |object, contents| State.restore(object, contents) } if !built? && context.same?
      end.enable(target: reader)
    end
  end
end
