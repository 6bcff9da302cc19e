# frozen_string_literal: true

module QATool
  module Usage
    # Observes the fixed ports that tests bind, and the servers to which they send. It watches writes and not
    # connections, since one connection, perhaps the boot's, serves many tests. It starts before the boot, which may
    # choose a Redis database.
    module Sockets
      # The beginning of any command in Redis's protocol, and the command that chooses a database.
      REDIS_COMMAND = /\A\*\d+\r\n\$\d+\r\n/n.freeze
      REDIS_SELECT = /\*2\r\n\$6\r\nselect\r\n\$\d+\r\n(\d+)\r\n/in.freeze
      # How many bytes of a write are searched for that command.
      PREAMBLE = 512
      # The ports of DNS and the web, whose servers keep no state for a suite, and fail for reasons of their own.
      PUBLIC_PORTS = [53, 80, 443].freeze
      Peer = Struct.new(:address, :redis_database, :name)
      NO_PEER = Peer.new.freeze

      class << self
        def start
          @peers = ObjectSpace::WeakMap.new
          # Keeps each Peer alive, since the map's values are weak too.
          @known = {}
          SocketLibrary.when_loaded { wrap }
        end

        def binding_port(protocol, port)
          number = case port
                   when Integer, String then port.to_i
                   else 0
                   end
          Usage.use(:bind, "#{protocol} port #{number}") if number.positive? && Usage.started?
        end

        def binding_address(socket, address)
          address = Addrinfo.new(address) if address.is_a?(String)
          return unless address.is_a?(Addrinfo)
          return binding_path(address.unix_path) if address.unix?

          binding_port(socket.local_address.socktype == Socket::SOCK_DGRAM ? "UDP" : "TCP", address.ip_port)
        rescue SocketError
          nil
        end

        def binding_path(path)
          return unless path.is_a?(String) && !path.empty? && Usage.started?

          path.start_with?("\0") ? Usage.use(:bind, "socket #{path.tr("\0", "@")}") : FileAccess.notify(:write, path)
        end

        def sending(socket, data)
          peer = @peers[socket] ||= first_peer(socket, data)
          if peer.redis_database && (database = preamble(data)[REDIS_SELECT, 1])
            peer = @peers[socket] = peer(peer.address, database.to_i)
          end
          Usage.use(:talk, peer.name) if peer.name && Usage.started?
        end

        private

        def wrap
          @remote_address = BasicSocket.instance_method(:remote_address)
          [
            [TCPServer, %i[initialize], 'binding_port("TCP", arguments.last)'],
            [UDPSocket, %i[bind], 'binding_port("UDP", arguments.last)'],
            [UNIXServer, %i[initialize], "binding_path(arguments[0])"],
            [Socket, %i[bind], "binding_address(self, arguments[0])"],
            [BasicSocket, %i[write write_nonblock syswrite], "sending(self, arguments[0])"]
          ].each { |owner, names, call| Wrapper.observe(owner, names, "Usage::Sockets.#{call}") }
        end

        def first_peer(socket, data)
          address = address(@remote_address.bind(socket).call)
          address ? peer(address, (0 if REDIS_COMMAND =~ preamble(data))) : NO_PEER
        rescue SocketError
          NO_PEER
        end

        def address(remote)
          return (ABSOLUTE.call(remote.unix_path) unless remote.unix_path.empty?) if remote.unix?
          return if !remote.ip? || PUBLIC_PORTS.include?(remote.ip_port)

          remote.ipv4_loopback? || remote.ipv6_loopback? ? "localhost:#{remote.ip_port}" : remote.inspect_sockaddr
        end

        def peer(address, database)
          name = database ? "Redis database #{database} at #{address}" : "the server at #{address}"
          @known[name] ||= Peer.new(address, database, name)
        end

        def preamble(data)
          data.is_a?(String) ? data.byteslice(0, PREAMBLE).force_encoding(Encoding::BINARY) : ""
        end
      end
    end
  end
end
