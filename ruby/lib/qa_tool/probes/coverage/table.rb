# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Ruby's own table of counts, reached through its C functions, since no public method reads just one file's. The
      # table maps a path to an array whose first item has the counts of lines. All are hidden objects, which must not
      # reach Ruby code, so they are handled by address.
      class Table
        FUNCTIONS = { rb_get_coverages: 0, rb_hash_size_num: 1, rb_hash_lookup2: 3, rb_hash_delete: 2, rb_ary_entry: 2,
                      rb_ary_store: 3, rb_obj_reveal: 2, rb_ary_ptr_use_start: 1, rb_str_new_static: 2 }.freeze
        LOAD = Kernel.method(:load)
        DISABLE_GC = GC.method(:disable)
        ENABLE_GC = GC.method(:enable)
        TRIAL = "throw :qa_trial, lambda {\n  self\n}\n"

        # Returns the table, or nil unless a trial shows that a Page sees a line run.
        def self.open(folder)
          return if RUBY_VERSION < "3"

          table = new
          table if table.pages_work?("#{folder}/trial-#{Core::PID.call}.rb")
        rescue StandardError, LoadError
          nil # There is no Fiddle, or this Ruby lacks a function.
        end

        def initialize
          @functions = FUNCTIONS.map { |name, arity| [name, Native.function(name.to_s, arity).method(:call)] }.to_h
          @address = Fiddle.method(:dlwrap)
          @object = Fiddle.method(:dlunwrap)
          @word = Fiddle::SIZEOF_VOIDP
        end

        def size
          @functions[:rb_hash_size_num].call(table)
        end

        def key?(path)
          !entry(path).zero?
        end

        # The very array in which Ruby counts a file's lines.
        def counts(path)
          without_gc do
            found = entry(path)
            found.zero? ? [] : @object.call(call(:rb_obj_reveal, call(:rb_ary_entry, found, 0), @address.call(Array)))
          end
        end

        # Makes Ruby count a file's lines in another array, unless the file has been loaded again.
        def replace(path, old, new)
          without_gc do
            found = entry(path)
            next if found.zero? || call(:rb_ary_entry, found, 0) != @address.call(old)

            call(:rb_ary_store, found, 0, @address.call(new))
          end
        end

        # Takes a file out of the table. Ruby goes on counting its lines, but no longer reports or clears them.
        def delete(path)
          call(:rb_hash_delete, table, @address.call(path))
        end

        # A string whose bytes are the memory of the first items of a frozen array.
        def bytes(array, size)
          @object.call(call(:rb_str_new_static, call(:rb_ary_ptr_use_start, @address.call(array)), size * @word))
        end

        def pages_work?(path)
          Core::OPEN.call(path, "w") { |file| file.syswrite(TRIAL) }
          line = catch(:qa_trial) { LOAD.call(path) }
          page = Page.new(self, [Page::LooseFile.new(path, counts(path), Page.copy(counts(path)))])
          was_still = !page.changed?
          line.call
          was_still && page.changed?
        ensure
          delete(path)
        end

        private

        def call(name, *arguments)
          @functions[name].call(*arguments)
        end

        def table
          address = @functions[:rb_get_coverages].call
          address.zero? || address == @address.call(nil) ? raise(Multiplexer::NOT_ENABLED) : address
        end

        def entry(path)
          call(:rb_hash_lookup2, table, @address.call(path), 0)
        end

        # A collection may move an object, and leave its address dangling.
        def without_gc
          was_disabled = DISABLE_GC.call
          yield
        ensure
          ENABLE_GC.call unless was_disabled
        end
      end
    end
  end
end
