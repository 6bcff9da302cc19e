# frozen_string_literal: true

module QATool
  # Optional instruments that observe tests: locals, coverage, samples, traces and values. Only those asked for are
  # loaded.
  module Probes
    RACTORS = defined?(Ractor) ? "::Ractor.count > 1" : "false"

    class << self
      def start(settings)
        names = settings.list(:probes)
        # Before Ruby 3.0, the only way to read locals slows the whole suite.
        names -= ["locals"] unless RUBY_VERSION >= "3" || settings.flag?(:insist_on_locals)
        names.each do |name|
          require_relative "probes/#{name}"
          const_get(name.capitalize).start(settings)
        end
      end

      # Routes a method through `advice`, a method of a probe that takes the receiver and the arguments, and yields to
      # the original. It uses an alias, since a prepended method would send the suite's own aliases into an endless
      # loop. It uses no closure, unlike Patch, since a Ractor could not call one.
      def wrap(owner, name, advice)
        original = "qa_#{name}_without_#{advice[/\w+\z/]}"
        hidden = owner.private_method_defined?(name)
        owner.send(:alias_method, original, name)
        owner.send(:private, original)
        owner.module_eval <<-RUBY, __FILE__, __LINE__ + 1
          # def kill(*arguments, &block)
          #   return original(*arguments, &block) if ::Ractor.count > 1
          #   QATool::Probes::Locals::Interrupts.safely(self, arguments) { original(*arguments, &block) }
          # end
          def #{name}(*arguments, &block)
            return #{original}(*arguments, &block) if #{RACTORS}
            QATool::Probes::#{advice}(self, arguments) { #{original}(*arguments, &block) }
          end
        RUBY
        owner.send(:ruby2_keywords, name) if owner.respond_to?(:ruby2_keywords, true)
        owner.send(:private, name) if hidden
      end
    end

    Lifecycle.on(:booting) { |loader| start(loader.settings) }
  end
end
