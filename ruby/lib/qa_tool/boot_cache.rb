# frozen_string_literal: true

%w[inputs access_log checkpoint hazards].each { |name| require_relative "boot_cache/#{name}" }

module QATool
  # The loader's side of the boot cache for --watch and --keep-boot. The loader stops before each file of the project,
  # and again before the test files. At a stop qa may ask for a checkpoint: a fork from which later runs resume while
  # every file that it loaded or read is unchanged. So a checkpoint is the beginning of a real boot, in the same order.
  module BootCache
    STARTED_AT = Time.now
    @loader = @failure = @resident = nil
    @stopping = @booted = false

    class << self
      def start(loader)
        @loader = loader
        AccessLog.start(loader.settings[:access_log])
        return unless loader.settings.flag?(:keep)

        Inputs.start(File.dirname(loader.settings[:folder]))
        Hazards.install
        start_resident if loader.settings.flag?(:resident)
        intercept_loading
        Lifecycle.on(:booting) { @stopping = true }
      end

      # Waits for the `load` command and returns it. Until then, qa may ask for the first test file's leading requires.
      def await_files
        return @loader.channel.receive("load") unless @stopping

        @booted = true
        stop(nil).tap do
          @stopping = false
          Inputs.stop
          @resident&.stop
        end
      end

      def files_loaded
        @resident&.files_loaded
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
        @resident&.loading(path)
        # Bootsnap misses an edit that keeps a file's size and comes within the same second.
        yield unless edited?(path)
      end

      private

      def start_resident
        require_relative "boot_cache/resident"
        (@resident = Resident).start(@loader)
      end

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

      # Whether a checkpoint is possible before this file. It is not during an autoload, which a fork would forget, nor
      # in the ERB of .rspec, when RSpec has taken the run's targets and not yet put them where they can be replaced.
      def can_stop_at?(path)
        return false unless Project.own?(path) && @loader.channel.owned? && Thread.current == Thread.main

        frames = caller_locations
        return false if frames.any? { |frame| frame.label.end_with?("options_file_as_erb_string") }

        files = frames.select { |frame| frame.label == "<top (required)>" }.map(&:path)
        [path, *files].none? { |file| Warmup.autoloaded?(file) }
      end

      def stop(file)
        loop do
          Lookups.note_features if @resident
          @loader.channel.send_message(:stopped_at, file: file && Project.relative(file), inputs: Inputs.take)
          command = @loader.channel.receive("require", "preload", "keep", "continue", "load")
          case command.name
          when "require" then require_ahead(command[:feature])
          when "preload" then without_stops { @resident.preload(command.list(:entries)) unless @failure }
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
        hazard ||= prepare_fork
        return @loader.channel.send_message(:unkeepable, reason: hazard, inputs: []) if hazard

        inputs = Inputs.take
        # A gem's hook on `fork` may use files and load code, which is no part of the boot.
        settings = without_stops { Inputs.ignoring { Checkpoint.new(@loader, command[:pipe]).create(inputs) } }
        resume(settings) if settings
      end

      # Returns a hazard that is left, if any.
      def prepare_fork
        without_stops { @resident&.observe }
        Lifecycle.emit(:forking)
        Hazards.find_at_fork
      end

      def resume(settings)
        @loader.settings = settings
        AccessLog.start(settings[:access_log])
        return unless @resident

        without_stops { @resident.resume(settings) }
        @loader.channel.send_message(:booted, files: @loader.adapter.found_files) if @booted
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
