# frozen_string_literal: true

module QATool
  # Readies a process's memory for its forks, each of which must copy every page that it writes to.
  class Heap
    # Fewer new objects than this leave the children room enough.
    OBJECTS_WORTH_COLLECTING = 50_000
    STAT = GC.method(:stat)
    COLLECT = GC.method(:start)
    # What to ask of malloc, largest first, to use up a hole of any size.
    PLUGS = [65_528, 32_760, 16_376, 8184, 4088, 2040, *1032.step(24, -16)].freeze
    # After malloc_trim, the free end of the heap is shorter than this.
    FREE_END = 8192
    # Another allocator may never get there.
    MOST_PLUGS = 1_000_000
    # An object that has lived through this many collections is old, and later ones no longer write to it.
    OLD_AGE = 3

    def initialize
      @collected_at = nil
    end

    # Otherwise each child would inherit a heap that is due for collection, and copy all of it to collect it.
    # The first child does without, as it may be the only one.
    def prepare
      return @collected_at = 0 unless @collected_at
      return if STAT.call(:total_allocated_objects) - @collected_at < OBJECTS_WORTH_COLLECTING

      COLLECT.call
      plug_holes
      @collected_at = STAT.call(:total_allocated_objects)
    end

    # In the loader, so that workers go on sharing what the boot made.
    def settle
      COLLECT.call
      OLD_AGE.times { COLLECT.call(full_mark: false) }
      plug_holes
    end

    private

    # glibc's malloc would scatter a child's data over the holes between its parent's, at the price of a page
    # for a few bytes. With no holes left, it packs them into new pages.
    def plug_holes
      return if RUBY_VERSION < "3"

      Native.function("malloc_trim", 1, :INT).call(0)
      last_hole = Native.function("sbrk", 1).call(0) - FREE_END
      malloc = Native.function("malloc", 1)
      left = MOST_PLUGS
      PLUGS.each { |size| nil while (left -= 1).positive? && malloc.call(size).between?(1, last_hole) }
    rescue StandardError, LoadError
      nil # There is no Fiddle, or no glibc.
    end
  end
end
