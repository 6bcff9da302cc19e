# frozen_string_literal: true

module QATool
  module Integrations
    module Databases
      # A database on a server: the base class of PostgreSQL and MySQL.
      class Server < Database
        # The longest name. PostgreSQL truncates a longer one, which could turn a copy's name into the original's.
        MAX_NAME_BYTES = 63

        def copy_name(number)
          name = "#{location}_qa#{number}"
          return name if name.bytesize <= MAX_NAME_BYTES

          require "zlib"
          ending = "_#{Zlib.crc32(location).to_s(16)}_qa#{number}"
          location.byteslice(0, MAX_NAME_BYTES - ending.size).scrub("") + ending
        end

        def exists?
          connect { |connection| connection.select_value("SELECT 1") }
          true
        rescue library.error => e
          library.missing?(e) ? false : raise
        end

        def url(base)
          base ||= "#{adapter.tr("_", "-")}://"
          base.sub(%r{(//[^/?]*)[^?]*}) { "#{Regexp.last_match(1)}/#{escape(location)}" }
        end

        def follow_deletion(_copy); end

        def take_snapshot; end

        def snapshot; end

        private

        # Yields a connection outside every pool, so that the suite's own connections stay as they are.
        def connect(changes = {}, &block)
          library.connect(with(changes), &block)
        end

        # Runs the block for each name in a thread of its own, since the server can make all copies at once.
        def each_at_once(names)
          threads = names.map { |name| Thread.new { error_of { yield name } } }
          error = threads.map(&:value).compact.first
          raise error if error
        end

        def error_of
          yield
          nil
        rescue StandardError => e
          e
        end
      end
    end
  end
end
