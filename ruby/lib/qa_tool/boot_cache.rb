# frozen_string_literal: true

%w[inputs access_log file_access checkpoint hazards].each { |name| require_relative "boot_cache/#{name}" }

module QATool
  # A loader's part in --watch. It stops before each file of the project, and again before the test files.
  # At a stop qa may have it leave a copy of itself, from which later runs go on while all that it has
  # loaded and read stays the same. So a kept boot is always the beginning of a real one, in the same order.
  module BootCache
    STARTED_AT = Time.now
    @loader = @failure = nil
    @stopping = false

    class << self
      def start(loader)
        @loader = loader
        AccessLog.start(loader.settings[:journal])
        FileAccess.install
        return unless loader.settings.flag?(:keep)

        Inputs.start(File.dirname(loader.settings[:journal]))
        Hazards.install
        intercept_loading
        Lifecycle.on(:booting) { @stopping = true }
      end

      # Returns the `load` command. Until then qa has the first test file's leading requires done one by one.
      def await_files
        return @loader.channel.receive unless @stopping

        stop(nil).tap do
          @stopping = false
          Inputs.stop
        end
      end

      # What those requires raised belongs to that file.
      def raise_for_first_file
        failure = @failure
        @failure = nil
        raise failure if failure
      end

      # Ruby is about to read this file. The block may supply its compiled form.
      def loading(path)
        stop(path) if @stopping && can_stop_at?(path)
        Inputs.note(path)
        # Bootsnap misses an edit that keeps a file's size and comes within the same second.
        yield unless edited?(path)
      end

      private

      # Bootsnap prepends a hook that calls no other, so this one goes in front again after each.
      def intercept_loading
        compiler = RubyVM::InstructionSequence.singleton_class
        compiler.define_singleton_method(:prepend) do |*modules|
          hook = Module.new do
            def load_iseq(path)
              BootCache.loading(path) { super if defined?(super) }
            end
          end
          super(hook, *modules)
        end
        compiler.prepend
      end

      def edited?(path)
        Core::MTIME.call(path) > STARTED_AT - 2
      rescue SystemCallError
        true
      end

      # A fork forgets which autoloads are under way.
      def can_stop_at?(path)
        return false unless Project.own?(path) && @loader.channel.owned? && Thread.current == Thread.main

        files = caller_locations.select { |frame| frame.label == "<top (required)>" }.map(&:path)
        [path, *files].none? { |file| Warmup.autoloaded?(file) }
      end

      def stop(file)
        loop do
          @loader.channel.send_message(:stopped_at, file: file && Project.relative(file), inputs: Inputs.take)
          command = @loader.channel.receive
          case command.name
          when "require" then require_ahead(command[:feature])
          when "keep" then checkpoint(command)
          else return command
          end
        end
      end

      def require_ahead(feature)
        require feature unless @failure
      rescue Exception => e
        raise unless @loader.channel.owned?

        @failure = e
      end

      def checkpoint(command)
        without_stops { command.list(:libraries).each { |library| require library } }
        return if @failure

        hazard = Hazards.find
        Lifecycle.emit(:forking) unless hazard
        hazard ||= Hazards.find_at_fork
        return @loader.channel.send_message(:unkeepable, reason: hazard) if hazard

        Checkpoint.new(@loader, command[:channel]).create(Inputs.take)
      end

      def without_stops
        @stopping = false
        yield
      ensure
        @stopping = true
      end
    end
  end
end
