# frozen_string_literal: true

%w[inputs access_log checkpoint hazards].each { |name| require_relative "boot_cache/#{name}" }

module QATool
  # The loader's side of the boot cache for --watch. The loader stops before each file of the project, and again before
  # the test files. At a stop qa may ask for a checkpoint: a fork from which later runs resume while every file that it
  # loaded or read is unchanged. So a checkpoint is always the beginning of a real boot, in the same order.
  module BootCache
    STARTED_AT = Time.now
    @loader = @failure = nil
    @stopping = false

    class << self
      def start(loader)
        @loader = loader
        AccessLog.start(loader.settings[:access_log])
        return unless loader.settings.flag?(:keep)

        Inputs.start(File.dirname(loader.settings[:access_log]))
        Hazards.install
        intercept_loading
        Lifecycle.on(:booting) { @stopping = true }
      end

      # Waits for the `load` command and returns it. Until then, qa may ask for the first test file's leading requires.
      def await_files
        return @loader.channel.receive("load") unless @stopping

        stop(nil).tap do
          @stopping = false
          Inputs.stop
        end
      end

      # Raises the error of a require that ran ahead, if any, so that it is reported for the first test file.
      def raise_for_first_file
        failure = @failure
        @failure = nil
        raise failure if failure
      end

      # Handles a file that Ruby is about to load. The block may supply its compiled form.
      def loading(path)
        stop(path) if @stopping && can_stop_at?(path)
        Inputs.note(path)
        # Bootsnap misses an edit that keeps a file's size and comes within the same second.
        yield unless edited?(path)
      end

      private

      # Hooks into the loading of files. Bootsnap prepends a hook that calls no other, so this one is prepended again
      # after each.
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

      # Whether a checkpoint is possible before this file. It is not during an autoload, which a fork would forget.
      def can_stop_at?(path)
        return false unless Project.own?(path) && @loader.channel.owned? && Thread.current == Thread.main

        files = caller_locations.select { |frame| frame.label == "<top (required)>" }.map(&:path)
        [path, *files].none? { |file| Warmup.autoloaded?(file) }
      end

      def stop(file)
        loop do
          @loader.channel.send_message(:stopped_at, file: file && Project.relative(file), inputs: Inputs.take)
          command = @loader.channel.receive("require", "keep", "continue", "load")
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
