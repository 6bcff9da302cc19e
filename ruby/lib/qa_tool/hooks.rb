# frozen_string_literal: true

module QATool
  # The hooks that a suite can set in its helper, known as `QA` after `require "qa"`.
  # Under any other runner they are accepted, and never called.
  module Hooks
    BLOCKS = { before_run: [], before_fork: [], after_fork: [], after_run: [] }.freeze
    private_constant :BLOCKS

    class << self
      # Once, before any worker starts and before the workers' databases are made.
      def before_run(&block)
        add(:before_run, block)
      end

      # In each process that booted the suite, before workers come of it.
      def before_fork(&block)
        add(:before_fork, block)
      end

      # In each worker, before its suite hooks. The block gets the worker's number.
      def after_fork(&block)
        add(:after_fork, block)
      end

      # Once, when every worker has finished.
      def after_run(&block)
        add(:after_run, block)
      end

      private

      def add(hook, block)
        raise ArgumentError, "QA.#{hook} needs a block" unless block

        BLOCKS.fetch(hook) << block
        nil
      end

      def blocks(hook)
        BLOCKS.fetch(hook)
      end
    end
  end
end
