# frozen_string_literal: true

module QATool
  module Integrations
    # The safe way out for an integration that meets a version of its gem which it does not understand. The suite then
    # runs in one unforked process, where it needs no integration, and qa prints the reason.
    module UnknownVersion
      # `name` is the gem's top constant, and `trouble` completes "in which qa cannot ...".
      def self.report(info, name, trouble)
        owner = Object.const_get(name)
        version = owner.const_get(:VERSION) if owner.const_defined?(:VERSION, false)
        version = version.const_get(:STRING) if version.is_a?(Module)
        info[:needs_one_process] ||= "uses #{[name, version].compact.join(" ")}, in which qa cannot #{trouble}"
      end
    end
  end
end
