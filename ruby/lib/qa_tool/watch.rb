# frozen_string_literal: true

%w[inputs journal file_access checkpoint hazards].each { |name| require_relative "watch/#{name}" }

module QATool
  # A loader's part in --watch. It stops before each file of the project, and again before the test files.
  # At a stop qa may have it leave a copy of itself, from which later runs go on while all that it has
  # loaded and read stays the same. So a kept boot is always the beginning of a real one, in the same order.
  module Watch
    STARTED_AT = Time.now
    @loader = @failure = nil
    @stopping = false

    class << self
      def start(loader)
        @loader = loader
        Journal.start(loader.settings[:journal])
        FileAccess.install
        return unless loader.settings.flag?(:keep)

        Inputs.start(File.dirname(loader.settings[:journal]))
        Hazards.watch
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
              Watch.loading(path) { super if defined?(super) }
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
          @loader.channel.tell(:stopped_at, file: file && Project.relative(file), inputs: Inputs.take)
          command = @loader.channel.receive
          case command.name
          when "require" then require_ahead(command[:feature])
          when "keep" then keep(command)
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

      def keep(command)
        without_stops { command.list(:libraries).each { |library| require library } }
        return if @failure

        hazard = Hazards.find
        Lifecycle.reach(:forking) unless hazard
        hazard ||= Hazards.find_at_fork
        return @loader.channel.tell(:unkeepable, reason: hazard) if hazard

        Checkpoint.new(@loader, command[:channel]).leave(Inputs.take)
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
