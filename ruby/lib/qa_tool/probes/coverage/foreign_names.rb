# frozen_string_literal: true

module QATool
  module Probes
    module Coverage
      # Lists the methods and top-level constants of Ruby and the gems. New code with such a name may be called from a
      # place that coverage does not see.
      module ForeignNames
        LISTS = %i[instance_methods private_instance_methods].map { |name| Module.instance_method(name) }.freeze
        FIND = Module.instance_method(:instance_method)

        class << self
          def find
            own = Hash.new { |known, path| known[path] = path && Project.own?(path) }
            constants = Object.constants.reject do |name|
              Object.respond_to?(:const_source_location) && own[Array(Object.const_source_location(name))[0]]
            end
            foreign_methods(own) + constants
          end

          private

          def foreign_methods(own)
            names = {}
            ObjectSpace.each_object(Module) do |type|
              LISTS.flat_map { |list| list.bind(type).call(false) }.each do |name|
                names[name] = true unless names[name] || own[file_of(type, name)]
              end
            end
            names.keys
          end

          def file_of(type, name)
            FIND.bind(type).call(name).source_location&.first
          rescue NameError
            nil # Its visibility was set here, and then the method was removed from an ancestor.
          end
        end
      end
    end
  end
end
