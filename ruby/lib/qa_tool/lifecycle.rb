# frozen_string_literal: true

module QATool
  # The moments at which integrations and probes act, so that the core need not know of them.
  module Lifecycle
    LISTENERS = {
      booting: [],         # (loader) before any of the project's code
      load_failed: [],     # (exception) before it is reported; a listener may raise a Loader::Refusal instead
      pausing: [],         # under --watch, in a copy of a booting loader that is to wait for later runs
      resumed: [],         # first thing in each loader that comes of that copy
      loaded: [],          # (loader, survey) after the test files; the survey is a Hash that goes to qa
      preparing: [],       # (loader, command) once, in the first loader, when it is known that tests will run
      forking: [],         # in a loader or worker, before each fork
      forked: [],          # first thing in a new worker or child
      worker_starting: [], # (worker) with its number in the environment, before the suite hooks
      test_starting: [],   # (index)
      test_finished: [],   # (index, status) before the result is sent
      worker_stopping: [], # (worker) after the suite hooks
      departing: [],       # last thing in every process but the one that concludes the run
      concluding: []       # in that one, when all others are gone, before its exit hooks
    }.freeze

    def self.on(moment, &listener)
      LISTENERS.fetch(moment) << listener
    end

    def self.reach(moment, first = nil, second = nil)
      LISTENERS[moment].each { |listener| listener.call(first, second) }
    end
  end
end
