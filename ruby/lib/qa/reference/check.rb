# frozen_string_literal: true

require_relative "comparison"
require_relative "store"
require_relative "table"

module QATool
  module Reference
    # One comparison of a result with its reference, whatever the framework.
    class Check
      SHOWN = 20

      attr_reader :name

      # `location` is where the test asked for it.
      def initialize(name, location, delta)
        unless delta.is_a?(Numeric) && delta.real? && delta.to_f.finite? && delta >= 0
          raise ArgumentError, "delta is #{delta.inspect}, but must be a number from 0, such as 1e-8"
        end

        @store = Store.new(name, location.absolute_path || location.path)
        @name = name.to_s
        @delta = Cell.meaning(Cell.write(delta))
      end

      # The failure message, or nil if the result matches. A result that differs is saved for `qa accept`.
      def complaint_about(result)
        rows = Table.of(result)
        problem = problem_with(rows, result.is_a?(String))
        return "#{problem}\n#{save(rows)}" if problem

        @store.discard_pending
        nil
      end

      private

      def problem_with(rows, is_text)
        bytes = @store.read
        return "There is no reference #{@store.shown_path} yet." unless bytes

        differences = Comparison.new(Table.parse(bytes), rows, @delta, is_text).differences
        return if differences.empty?

        lines = differences.first(SHOWN).map(&:call)
        lines << "and #{differences.size - SHOWN} more" if differences.size > SHOWN
        tolerance = " by more than #{@delta.to_f}" if @delta.positive?
        ["The result differs from #{@store.shown_path}#{tolerance}:", *lines].join("\n  ")
      end

      def save(rows)
        @store.save_pending(Table.generate(rows))
        word = %r{\A\w[\w./-]*\z} =~ @name ? @name : "-- '#{@name.gsub("'") { "'\\''" }}'"
        "The new result is in #{@store.shown_path}#{Store::PENDING}. If it is right, run: qa accept #{word}"
      rescue SystemCallError => e
        "The new result could not be saved: #{e.message}"
      end
    end
  end
end
