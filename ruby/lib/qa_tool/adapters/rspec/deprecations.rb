# frozen_string_literal: true

module QATool
  module Adapters
    class RSpec < Base
      # Sends qa the deprecations that RSpec would list on standard error when the run ends, since a child never gets
      # there. It is prepended to the printer that keeps that list.
      module Deprecations
        # The deprecations that RSpec gives only once in a process, wherever the first use is.
        ONCE = /from rspec-\w+' old `:should` syntax without explicitly enabling/.freeze

        # Opens the file of `deprecation_stream` for appending, since workers would overwrite each other's lines.
        # Returns the arguments of RSpec's formatter.
        def self.shared(stream, *others)
          return [stream, *others] if stream.respond_to?(:puts)

          ::RSpec::Support::DirectoryMaker.mkdir_p(File.dirname(stream))
          file = File.open(stream, "a")
          file.truncate(0) if Interception.adapter.first_boot? && file.stat.file?
          [file, *others]
        end

        def print_deprecation_message(data)
          return super unless deprecation_stream.equal?(STDERR) # rubocop:disable Style/GlobalStdStream

          text = deprecation_formatter.deprecation_message_for(data).to_s.strip
          Interception.adapter.recorder.note(:warning, text, text[ONCE])
        end
      end
    end
  end
end
