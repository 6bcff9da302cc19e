# frozen_string_literal: true

module QATool
  module Probes
    module Values
      # Sorts a parameter's arguments into slots, so that no argument need be kept or shown.
      #
      # The slots are: anything else, nil, false, true; each string; each symbol; and then the numbers below
      # the first mark, the first mark, those between it and the second, and so on.
      class Parameter
        OTHER = 0
        FIXED = { nil => 1, false => 2, true => 3 }.compare_by_identity.freeze

        attr_reader :index, :name

        def initialize(index, command)
          @index = index
          @name = command[:name].to_sym
          words = command.list(:strings) + command.list(:symbols).map(&:to_sym)
          @words = words.each_with_index.map { |word, place| [word, FIXED.size + 1 + place] }.to_h
          @first_number = FIXED.size + 1 + words.size
          @marks = command.list(:marks).map { |mark| mark.include?(".") ? mark.to_f : mark.to_i }
          @seen = {}
        end

        # Yields the argument's slot, the first time that this process sees that slot.
        def classify(argument)
          slot = slot(argument)
          yield slot unless @seen[slot]
          @seen[slot] = true
        end

        private

        def slot(argument)
          case argument
          when String, Symbol then @words.fetch(argument, OTHER)
          when Numeric then number_slot(argument)
          else FIXED.fetch(argument, OTHER)
          end
        end

        def number_slot(number)
          return OTHER if number.respond_to?(:nan?) && number.nan?

          above = (0...@marks.size).bsearch { |place| number <= @marks[place] } || @marks.size
          @first_number + (2 * above) + (above < @marks.size && number == @marks[above] ? 1 : 0)
        rescue StandardError
          OTHER # It has no order, as a complex number has none.
        end
      end
    end
  end
end
