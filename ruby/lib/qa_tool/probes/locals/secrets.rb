# frozen_string_literal: true

module QATool
  module Probes
    module Locals
      # Recognises secrets by their names, and remembers their values to hide them wherever else they appear.
      class Secrets
        HIDDEN = "[hidden]"
        NAME = /passw(?:or)?d|passphrase|secret|token(?!i[sz])|credential|authorization|
                (?:api|access|private|signing|encryption|master)[_-]?key/xi.freeze
        # `password: "x"`, `@token="x"`, `"API_KEY"=>"x"` and `?token=x`, in text that others wrote.
        LABELLED = /(#{NAME}[\w-]{0,40}(?:"?\s?=>\s?|"?:\s?(?=")|:\s|=))(?!nil\b|\[hidden\])
                    (?:"(?:[^"\\]|\\.)*"?|(?:Bearer\s|Basic\s)?[^\s,&>"}]+)/x.freeze
        # The shortest value to remember. A shorter one would match too much text that is not secret.
        SHORTEST = 6
        LONGEST = 4000
        MOST = 200

        def self.name?(name)
          case name
          when String then !(NAME =~ name.byteslice(0, 200).b).nil?
          when Symbol then name?(name.to_s)
          else false
          end
        end

        def initialize
          @values = []
        end

        # Returns the text to show in place of a secret. Nil is shown, since a missing secret is often the bug.
        def hide(value)
          case value
          when nil then return "nil"
          when String then remember(Json.text(String.new(value).byteslice(0, LONGEST)))
          end
          HIDDEN
        end

        def scrub(text)
          @values.reduce(text) { |rest, value| rest.gsub(value, HIDDEN) }.gsub(LABELLED, "\\1#{HIDDEN}")
        end

        private

        def remember(value)
          return if value.size < SHORTEST || @values.size >= MOST

          @values = (@values | [value, value.inspect[1..-2]]).sort_by { |known| -known.size }
        end
      end
    end
  end
end
