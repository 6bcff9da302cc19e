# frozen_string_literal: true

module QATool
  module Integrations
    # The worker numbers that this run holds. They start at 1, unless another run in the same checkout holds that
    # number.
    module WorkerSlots
      READ = File.method(:binread)

      class << self
        # This process's number.
        attr_reader :own
        # The run's private folder, which goes when the run ends.
        attr_reader :scratch
        # Where all runs in the checkout keep their locks, and what belongs to each number.
        attr_reader :home

        def start(scratch)
          @scratch = scratch
          @home = File.readlink("#{scratch}/workers")
          read_own
        end

        def read_own
          @own = ENV.fetch("QA_WORKER").to_i
        end

        # The numbers of all this run's workers. Until the run is prepared, it has only the first.
        def all
          READ.call("#{scratch}/numbers").scan(/\d+/).map(&:to_i)
        end

        # This worker's position within the run, counting from 1.
        def position
          all.index(own) + 1
        end

        # Whether another run started first, and may be using the suite's own databases and folders.
        def secondary?
          all.first != 1
        end

        # Whether this is the only worker of the only run, which can use the same databases and folders as a native run.
        def alone?
          all == [1]
        end

        # The private folder of the run that holds, or last held, number 1.
        def primary_scratch
          READ.call("#{home}/1.lock").force_encoding(Encoding::UTF_8)
        end

        # Runs the block as if in the worker with that number.
        def as_worker(number, &block)
          first_is_one = %w[1 true].include?(ENV["PARALLEL_TEST_FIRST_IS_1"].to_s.strip)
          suffix = number == 1 && !first_is_one ? "" : number.to_s
          with_variables({ "QA_WORKER" => number.to_s, "TEST_ENV_NUMBER" => suffix }, &block)
        end

        def with_variables(variables)
          before = variables.keys.zip(ENV.values_at(*variables.keys))
          ENV.update(variables)
          yield
        ensure
          before.each { |name, value| ENV[name] = value }
        end
      end

      Lifecycle.on(:booting) { |loader| start(loader.settings[:folder]) }
      Lifecycle.on(:worker_starting) { read_own }
    end
  end
end
