# frozen_string_literal: true

require "digest"
require "fileutils"
require "find"
require_relative "outcomes"

module Compare
  # What one run of a suite gave: its exit status, the outcomes of each test id, the digest of each file that it
  # left, and its CPU seconds.
  Run = Struct.new(:status, :tests, :files, :seconds)

  # A scratch copy of a project, in which its suite is run.
  #
  # Every copy has the same path, since suites write their path into files. Commands get no network but loopback and
  # few variables, since some suites call outside hosts, above all when `CI` is set.
  class Workspace
    LOOPBACK_ONLY = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"].freeze
    INHERITED = %w[PATH GEM_HOME GEM_PATH].freeze
    RECORDER = File.expand_path("recorder.rb", __dir__)
    EMPTY = "empty"

    def initialize(project, scratch, logs, timeout)
      @project = project
      @root = File.join(scratch, "work")
      @copy = File.join(@root, File.basename(project.checkout))
      @logs = logs
      @timeout = timeout
      FileUtils.mkdir_p(logs)
    end

    # Discards whatever earlier runs left, and any archive that the checkout has.
    def reset
      FileUtils.rm_rf(@root)
      FileUtils.mkdir_p(environment.values_at("HOME", "TMPDIR"))
      system("cp", "-a", "#{@project.checkout}/.", @copy, exception: true)
      system("chmod", "-R", "u+w", @copy, exception: true)
      FileUtils.rm_rf(File.join(@root, @project.directory, ".qa"))
      gemfile = environment["BUNDLE_GEMFILE"]
      File.write(gemfile, @project.gems.map { |name| "gem #{name.dump}\n" }.join) if gemfile
    end

    def run_native(name)
      record = fresh_log("#{name}.txt")
      variables = { "RUBYOPT" => "-r#{RECORDER}", "COMPARE_RECORD" => record }
      run(name, ["sh", "-c", @project.native], variables) { Outcomes.from_record(record) }
    end

    def run_qa(name, binary)
      tapj = fresh_log("#{name}.tapj")
      run(name, [binary, @project.framework, "--save-tapj", tapj, *@project.arguments], {}) { Outcomes.from_tapj(tapj) }
    end

    private

    def fresh_log(name)
      File.join(@logs, name).tap { |path| File.write(path, "") }
    end

    def environment
      variables = ENV.to_h.slice(*INHERITED)
      variables["BUNDLE_GEMFILE"] = "#{@root}/.home/Gemfile" if @project.gems.any?
      variables.merge("HOME" => "#{@root}/.home", "TMPDIR" => "#{@root}/.tmp", "LANG" => "C.UTF-8")
    end

    def run(name, command, variables)
      before = children_seconds
      pid = spawn(environment.merge(variables), *LOOPBACK_ONLY, *command,
                  chdir: File.join(@root, @project.directory), unsetenv_others: true, pgroup: true,
                  in: File::NULL, %i[out err] => fresh_log("#{name}.log"))
      status = wait(pid)
      Run.new(status, yield, files, children_seconds - before)
    end

    def wait(pid)
      status = Process.detach(pid).join(@timeout)&.value
      return "no exit in #{@timeout} s" unless status

      status.exited? ? "exit #{status.exitstatus}" : "signal #{status.termsig}"
    ensure
      kill_group(pid)
    end

    # A process that the suite left behind would disturb the next run.
    def kill_group(pid)
      Process.kill(:KILL, -pid)
    rescue Errno::ESRCH
      nil
    end

    def children_seconds
      Process.times.then { |times| times.cutime + times.cstime }
    end

    def files
      Find.find(@copy).each_with_object({}) do |path, digests|
        Find.prune if %w[.qa .git].include?(File.basename(path))
        digests[path.delete_prefix("#{@copy}/")] = digest(path) unless File.lstat(path).directory?
      end
    end

    def digest(path)
      return "link to #{File.readlink(path)}" if File.symlink?(path)
      return File.ftype(path) unless File.file?(path)

      File.empty?(path) ? EMPTY : Digest::SHA1.file(path).hexdigest
    end
  end
end
