# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Finds the files that the suite's SimpleCov would report, by its filters, `track_files` and, from 1.0, `cover`.
      module SimpleCovFiles
        class << self
          # Returns absolute paths. It raises if a filter needs real counts.
          def find
            blank = ::SimpleCov.respond_to?(:coverage_criteria) ? { "lines" => [], "branches" => {} } : []
            files = ::SimpleCov.filtered(candidates.map { |path| ::SimpleCov::SourceFile.new(path, blank) })
            only = setting(:cover_filters)
            files.select { |file| only.empty? || only.any? { |filter| filter.matches?(file) } }.map(&:filename)
          end

          private

          def candidates
            globs = setting(:tracked_files) + setting(:cover_globs)
            paths = ::Coverage.peek_result.keys + globs.flat_map { |glob| Dir[glob] }
            own = paths.select { |path| Project.own?(path) }
            own.map { |path| Project.absolute(path) }.select { |path| File.file?(path) }
          end

          def setting(name)
            ::SimpleCov.respond_to?(name) ? Array(::SimpleCov.public_send(name)) : []
          end
        end
      end
    end
  end
end
