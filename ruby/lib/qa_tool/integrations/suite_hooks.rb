# frozen_string_literal: true

require_relative "../hooks"

module QATool
  module Integrations
    # Calls the hooks that the suite set with `QA`, and with Rails' `parallelize_setup` and related methods.
    module SuiteHooks
      # The file of Rails' own hooks, which are skipped because they would rename the databases and empty them.
      RAILS_DATABASE_HOOKS = "/active_record/test_databases.rb"
      # The lists of hooks that every Rails with `parallelize` has.
      RAILS_LISTS = %i[after_fork_hooks run_cleanup_hooks].freeze
      @ready_to_fork = false

      class << self
        # Makes "qa" and "qa/reference" requirable. They are last on the load path, so that a project's own
        # win, and in a folder that keeps its name, because Bootsnap remembers every folder that it has seen there.
        def extend_load_path
          is_name_taken = defined?(Gem) && !Gem::Specification.find_all_by_name("qa").empty?
          $LOAD_PATH.push(is_name_taken ? "#{Project::TOOL}/qa_tool/beside_qa_gem" : Project::TOOL)
        end

        def add_suite_info(info)
          info[:after_suite_hook] ||= "a parallelize_teardown hook" unless rails(:run_cleanup_hooks).empty?
        end

        def check_rails(info)
          return if !parallelization || RAILS_LISTS.all? { |list| parallelization.respond_to?(list) }

          UnknownVersion.report(info, "ActiveSupport", "call the parallelize_setup and parallelize_teardown hooks")
        end

        def before_run
          own(:before_run).each(&:call)
          before_fork
        end

        # Calls the after_fork hooks. A worker that booted by itself calls before_fork first, so that they come in
        # pairs.
        def start_worker
          before_fork
          # Rails counts its workers from 0.
          if parallelization && defined?(::ActiveSupport::TestCase.parallel_worker_id)
            ::ActiveSupport::TestCase.parallel_worker_id = WorkerSlots.own - 1
          end
          rails(:after_fork_hooks).each { |hook| hook.call(WorkerSlots.own - 1) }
          own(:after_fork).each { |hook| hook.call(WorkerSlots.own) }
        end

        def stop_worker
          hooks = rails(:run_cleanup_hooks)
          SimpleCov.keep_measuring { hooks.each { |hook| hook.call(WorkerSlots.own - 1) } } unless hooks.empty?
        end

        def after_run
          own(:after_run).reverse_each(&:call)
        end

        private

        def before_fork
          return if @ready_to_fork

          @ready_to_fork = true
          (own(:before_fork) + rails(:before_fork_hooks)).each(&:call)
        end

        def own(hook)
          Hooks.send(:blocks, hook)
        end

        def rails(list)
          hooks = parallelization.respond_to?(list) ? parallelization.public_send(list) : []
          hooks.reject { |hook| hook.source_location.to_a.first.to_s.end_with?(RAILS_DATABASE_HOOKS) }
        end

        def parallelization
          ::ActiveSupport::Testing::Parallelization if defined?(::ActiveSupport::Testing::Parallelization)
        end
      end

      Lifecycle.on(:booting) { extend_load_path }
      Lifecycle.on(:loaded) { |_, info| add_suite_info(info) }
      Lifecycle.on(:loaded) { |_, info| check_rails(info) }
      Lifecycle.on(:worker_starting) { start_worker }
      Lifecycle.on(:worker_stopping) { stop_worker }
      Lifecycle.on(:run_finishing) { after_run }
    end
  end
end
