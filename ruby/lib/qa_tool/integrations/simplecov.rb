# frozen_string_literal: true

module QATool
  module Integrations
    # Merges SimpleCov's coverage over processes. Each saves the counts that it added. The loader that finishes the run
    # adds them all to Ruby's own result, so SimpleCov reports and checks its minimum once, as after a serial run.
    module SimpleCov
      DUMP = Marshal.method(:dump)
      WRITE = IO.method(:binwrite)
      RENAME = File.method(:rename)
      @baseline = nil

      # Adds the other processes' counts to the result. It is prepended to Coverage's singleton class.
      module Merged
        def result(*)
          SimpleCov.merge_into(super)
        end
        ruby2_keywords :result if respond_to?(:ruby2_keywords, true)
      end

      class << self
        def start(folder)
          return unless defined?(::SimpleCov) && ::SimpleCov.respond_to?(:running) && ::SimpleCov.running

          @folder = folder
          @root = ::SimpleCov.root
          @wanted = Hash.new { |known, file| known[file] = file.start_with?(@root) && !Project.installed?(file) }
          @peek = ::Coverage.method(:peek_result)
          @baseline = counts
        end

        # Takes a new baseline, since Ruby sets the counts to zero in a fork.
        def forked
          @baseline = counts if @baseline && ::SimpleCov.running
        end

        def save
          return unless @baseline && ::SimpleCov.running

          ::SimpleCov.running = false
          added = counts.reject { |file, hits| hits == @baseline[file] }
          added = added.map { |file, hits| [file, combine(hits, @baseline[file], -1)] }.to_h
          path = "#{@folder}/#{Core::PID.call}-#{Core.now}"
          WRITE.call(path, DUMP.call(added))
          RENAME.call(path, "#{path}.coverage")
        end

        def shutdown
          ::Coverage.singleton_class.prepend(Merged) if @baseline
        end

        def merge_into(result)
          Dir.entries(@folder).grep(/\.coverage\z/).reduce(result.dup) do |merged, name|
            added = Marshal.load(File.binread("#{@folder}/#{name}")) # rubocop:disable Security/MarshalLoad
            merged.merge!(added) { |_, ours, theirs| combine(portable(ours), theirs, 1) }
          end
        end

        private

        def counts
          @peek.call.select { |file, _| @wanted[file] }.map { |file, hits| [file, portable(hits)] }.to_h
        end

        # Makes counts fit for Marshal. Method coverage is keyed by classes, which may have no name.
        def portable(hits)
          return hits unless hits.is_a?(Hash) && hits[:methods]

          hits.merge(methods: hits[:methods].map { |(owner, *rest), count| [[owner.to_s, *rest], count] }.to_h)
        end

        # Adds or subtracts counts, in any of the shapes that Coverage gives them.
        def combine(left, right, sign)
          return left || right unless left && right

          case left
          when Array then left.each_index.map { |index| combine(left[index], right[index], sign) }
          when Hash then left.merge(right) { |key, a, b| key == :oneshot_lines ? a | b : combine(a, b, sign) }
          else [left + (right * sign), 0].max
          end
        end
      end

      # SimpleCov reports only in the process that started it.
      Lifecycle.on(:resumed) { ::SimpleCov.pid = Core::PID.call if defined?(::SimpleCov.pid) && ::SimpleCov.pid }
      Lifecycle.on(:loaded) { |loader| start(loader.settings[:folder]) }
      Lifecycle.on(:forked) { forked }
      Lifecycle.on(:process_exiting) { save }
      Lifecycle.on(:run_finishing) { shutdown }
    end
  end
end
