# frozen_string_literal: true

module QATool
  # Replaces a method of Ruby's. A prepended module will not do: it sends code that aliases the method,
  # such as resolv-replace and Minitest's `stub`, into an endless loop.
  module Patch
    # Yields the original as an UnboundMethod. The block returns the Proc that replaces it.
    def self.replace(owner, name)
      original = owner.instance_method(name)
      hidden = owner.private_method_defined?(name)
      owner.send(:alias_method, name, name) # Keeps Ruby from warning of the redefinition.
      owner.send(:define_method, name, & yield(original))
      owner.send(:ruby2_keywords, name) if owner.respond_to?(:ruby2_keywords, true)
      owner.send(:private, name) if hidden
    end
  end
end
