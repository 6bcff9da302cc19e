# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Gathers the paths that the suite reads, looks for or lists, wherever they lie, since a test may depend on them.
      module Accesses
        KINDS = { read: :read, check: :probe, list: :list, glob: :list }.freeze
        # The system's own files, and the folder in which qa keeps its workers' locks and databases.
        IRRELEVANT = %r{\A/(?:proc|sys|dev)/|/qa-workers-\d+(?:/|\z)}.freeze
        WILDCARD = /[*?\[{]/.freeze
        @pending = nil

        class << self
          def start(settings)
            @pending = {}
            @reported = {}
            @ignored = [Project::TOOL, settings[:folder]]
            FileAccess.listen(self)
          end

          # Stops for good. What exit hooks read, as SimpleCov reads every source, decides no test.
          def stop
            @pending = nil
          end

          def accessing(access, path, _recreated = nil)
            return unless @pending && (kind = KINDS[access])

            wildcard = path.b.index(WILDCARD) if access == :glob
            kind = :probe if access == :glob && !wildcard
            path = path.byteslice(0, (path.b.rindex("/", wildcard) || -1) + 1) if wildcard
            @pending[[kind, Core::EXPAND.call(path).force_encoding(Encoding::UTF_8)]] = true
          end

          # The paths that were accessed since the last call, by the kind of access.
          def take
            return {} if @pending.nil? || @pending.empty?

            accesses = @pending.keys
            @pending = {}
            accesses.select! { |access| report?(*access) }
            accesses.group_by(&:first).map { |kind, pairs| [kind, pairs.map { |_, path| spell(path) }] }.to_h
          end

          private

          # Only for a listing and for Ruby that is read as text does it matter which test made the access.
          def report?(kind, path)
            return false if irrelevant?(path) || (kind != :read && Project.installed?(path))
            return true if kind == :list || (kind == :read && path.end_with?(".rb") && Project.own?(path))

            !@reported.key?([kind, path]) && (@reported[[kind, path]] = true)
          end

          def irrelevant?(path)
            path.start_with?(*@ignored) || path.b =~ IRRELEVANT
          end

          def spell(path)
            "#{path}/" == Project::ROOT ? "" : Project.relative(path)
          end
        end
      end
    end
  end
end
