# frozen_string_literal: true

module QATool
  module BootCache
    # What a resident boot has learned of the world, other than the contents of files: a question with the answer that
    # it got. A run that resumes from a checkpoint asks each again, and goes on only if every answer is the same.
    module Observations
      @answers = {}
      @recording = false

      class << self
        def start
          @recording = true
        end

        def stop
          @recording = false
        end

        def recording?
          @recording
        end

        # Records the block's answer, unless it has one for `subject`. That is a phrase to which "changed" can be added.
        def record(subject, &question)
          renew(subject, &question) if @recording && !@answers.key?(subject)
        end

        def renew(subject, &question)
          @answers[subject] = [question, ask(question)]
        end

        # Runs the block, whose look-ups are made again in each run.
        def without_recording
          was_recording = @recording
          @recording = false
          yield
        ensure
          @recording = was_recording
        end

        # The subject of the first answer that has changed, if any.
        def changed
          @answers.find { |_, (question, answer)| ask(question) != answer }&.first
        end

        private

        def ask(question)
          without_recording(&question)
        rescue StandardError => e
          e.class
        end
      end
    end
  end
end
