# frozen_string_literal: true

module QATool
  module Adapters
    # Finds the files of tests that are methods of classes, as in Minitest and test-unit.
    class TestClasses
      def initialize
        @loaded_by = {}.compare_by_identity
        @test_files = {}
        @own_files = Hash.new { |known, file| known[file] = (Project.relative(file) if file && Project.own?(file)) }
      end

      # Records which test file loaded each new class. Call it after each test file, with all classes so far.
      def note(classes, file)
        @test_files[file] = true
        classes.reverse_each do |klass|
          break if @loaded_by.key?(klass)

          @loaded_by[klass] = file
        end
      end

      # Reports a load error for each file with tests of another framework, which would otherwise be skipped in silence.
      def reject_foreign(classes, framework, loader)
        methods = classes.flat_map { |klass| klass.instance_methods(false).map(&klass.method(:instance_method)) }
        methods.select! { |method| method.name.to_s.start_with?("test") }
        files = methods.map { |method| @own_files[method.source_location&.first] }.uniq
        files.select { |file| @test_files.key?(file) }.each do |file|
          advice = "Leave it out with --exclude, and run it with `qa #{framework} #{file}`."
          loader.load_failed(file, LoadError.new("its tests are written for #{framework}. #{advice}"))
        end
      end

      # Yields each range of `names` that one file defines, with the fields for `Catalog#add` that it knows.
      def each_test_group(klass, names)
        methods = names.map { |name| klass.instance_method(name) if klass.method_defined?(name) }
        places = methods.map { |method| method&.source_location || [] }
        test_file = test_file_of(klass, methods, places)
        name = (klass.name || "(anonymous class)").to_s
        ranges(places).each do |range|
          yield range, location(places[range], test_file).merge(groups: [name], prefix: "#{name}#")
        end
      end

      private

      # The test file that a class runs with, as a whole: the one that defines it, even if another loaded or reopens it.
      def test_file_of(klass, methods, places)
        own = places.each_index.select { |index| methods[index]&.owner.equal?(klass) }
        files = own.map { |index| places[index].first }.uniq.map { |file| @own_files[file] }.compact
        loaded_by = @loaded_by[klass]
        return loaded_by if files.include?(loaded_by)

        files.find { |file| @test_files.key?(file) } || loaded_by || files.first || ""
      end

      def ranges(places)
        slices = places.each_index.chunk_while { |left, right| places[left].first == places[right].first }
        slices.map { |slice| slice.first..slice.last }
      end

      # The file and lines of some tests. A test that a gem defines is placed in the project's file that has its class.
      def location(places, test_file)
        file = @own_files[places.first.first]
        { file: file || test_file, key_file: file || test_file, test_file: test_file,
          lines: places.map { |place| file ? place[1] : 0 } }
      end
    end
  end
end
