# frozen_string_literal: true

module QATool
  # The tests that were loaded. qa gets their names, and refers to each by its index here.
  class Catalog
    def initialize(channel)
      @channel = channel
      @tests = []
    end

    def size
      @tests.size
    end

    def [](index)
      @tests[index]
    end

    # Adds tests of one group and file. `tests` are the adapter's own objects, and `listing` has:
    #
    # groups::    the names of the classes or groups around them
    # file::      where they are defined
    # home::      the test file that they run with
    # origin::    the file in their key, which must not depend on what else was selected
    # defined::   a number that sorts the outermost groups of one file by where they stand in it
    # knot::      a number that is the same for tests that must share a process; nil if they need not
    # prefix::    with each of `names`, their ids
    # labels::    if they differ from `names`; empty for a test that has none until it has run
    # lines::     where each is defined
    # left_out::  the positions of those that the framework's own filters rejected
    def add(tests, group)
      @tests.concat(tests)
      @channel.send_message(:tests, group)
    end
  end
end
