# frozen_string_literal: true

module Compare
  # One thing that a run of qa gave and the native run did not. `kind` is :exit, :test or :file. `noise` is true if the
  # native runs do not agree about that thing either.
  Difference = Struct.new(:kind, :subject, :native, :qa, :noise)

  # The differences between a project's native runs and its two runs under qa.
  class Comparison
    attr_reader :native_runs, :qa_runs

    # Each runner's second run finds what its first one left, so qa's has an archive. The second native run tells
    # noise from differences, and is left out when there is nothing to tell.
    def self.run(workspace, binary)
      workspace.reset
      qa_runs = %w[first second].map { |name| workspace.run_qa("qa-#{name}", binary) }
      workspace.reset
      comparison = new([workspace.run_native("native-first")], qa_runs)
      return comparison if comparison.match?

      sleep 1 # Time stamps count whole seconds, and have to differ between the native runs.
      new(comparison.native_runs + [workspace.run_native("native-second")], qa_runs)
    end

    def initialize(native_runs, qa_runs)
      @native_runs = native_runs
      @qa_runs = qa_runs
    end

    # Two runners that both ran nothing prove nothing, so that is no match.
    def compared?
      native_runs.first.tests.any?
    end

    def match?(kinds = %i[exit test file])
      compared? && qa_runs.flat_map { |run| differences(run) }.all? { |it| it.noise || !kinds.include?(it.kind) }
    end

    def differences(run)
      exit_differences(run) + test_differences(run) + file_differences(run)
    end

    private

    def exit_differences(run)
      statuses = native_runs.map(&:status)
      return [] if statuses.first == run.status

      [Difference.new(:exit, "status", statuses.first, run.status, statuses.include?(run.status))]
    end

    def test_differences(run)
      differing(:tests, run).map do |id, native, qa|
        Difference.new(:test, id, describe_test(native.first), describe_test(qa), native.include?(qa))
      end
    end

    def file_differences(run)
      differing(:files, run).map do |path, native, qa|
        Difference.new(:file, path, describe_file(native.first), describe_file(qa), file_noise?(path, native, qa))
      end
    end

    # Each key whose value in `run` is not that of the first native run, with the native values and qa's.
    def differing(field, run)
      first = native_runs.first[field]
      keys = (first.keys | run[field].keys).reject { |key| first[key] == run[field][key] }
      keys.sort.map { |key| [key, native_runs.map { |native| native[field][key] }, run[field][key]] }
    end

    # A log or a time stamp has other content after each native run, but it must not go missing or be emptied.
    # In a folder where each native run leaves files with new names, no name can be expected.
    def file_noise?(path, native, digest)
      return true if native.include?(digest)
      return folders_with_new_names.include?(known_folder(path)) unless digest && native.first

      native.uniq.size > 1 && digest != Workspace::EMPTY
    end

    def folders_with_new_names
      @folders_with_new_names ||=
        (native_runs.last.files.keys - native_runs.first.files.keys).map { |path| known_folder(path) }.uniq
    end

    # The nearest folder above a path in which the first native run left more than that one file.
    def known_folder(path, folder = File.dirname(path))
      known = native_runs.first.files.each_key.any? { |other| other != path && other.start_with?("#{folder}/") }
      known || folder == "." ? folder : known_folder(path, File.dirname(folder))
    end

    def describe_test(outcomes)
      outcomes ? outcomes.join(" and ") : "not run"
    end

    def describe_file(digest)
      digest ? digest.sub(/\A(\h{8})\h+\z/, 'content \1') : "absent"
    end
  end
end
