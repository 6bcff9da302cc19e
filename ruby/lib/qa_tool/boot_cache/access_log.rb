# frozen_string_literal: true

module QATool
  module BootCache
    # A log for qa of the project's files that the suite reads, writes or removes. With it, qa does not mistake the
    # suite's own writes for the user's saves.
    module AccessLog
      class << self
        # Starts a run's log. Only a run under --watch has one.
        def start(path)
          @path = path
          @entries = {}
          FileAccess.listen(self)
        end

        def accessing(access, path, recreated)
          case access
          when :read then reading(path)
          when :write, :append, :remove then writing(path, recreated)
          when :mkdir then Inputs.note_written(Core::EXPAND.call(path), !Core::EXIST.call(path))
          end
        end

        private

        def reading(path)
          Inputs.note(path)
          add("r", Core::EXPAND.call(path))
        end

        def writing(path, recreated)
          path = Core::EXPAND.call(path)
          return if path == @path

          Inputs.note_written(path, recreated)
          add("w", path)
        end

        def add(kind, path)
          entry = "#{kind}#{path}\0"
          return if !@path || @entries[entry] || !path.b.start_with?(Project::ROOT.b)

          @entries[entry] = true
          Core::OPEN.call(@path, "ab") { |log| log.write(entry) }
        end
      end
    end
  end
end
