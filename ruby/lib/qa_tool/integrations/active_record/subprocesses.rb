# frozen_string_literal: true

module QATool
  module Integrations
    module ActiveRecord
      # Points a `bin/rails` that a worker starts at the worker's databases, by the variables that Rails merges into
      # database.yml.
      module Subprocesses
        class << self
          # The URL variable of each copy. `DATABASE_URL` is unchanged, because DatabaseCleaner may check it against an
          # allowlist.
          def variables
            copies.map { |copy| [variable(copy), copy.url(ENV.fetch(variable(copy)) { general_url(copy) })] }.to_h
          end

          # `variables`, and every other URL variable that names an original: Rails merges nothing into an entry that
          # has a `url:`.
          def all_variables
            return {} if copies.empty?

            urls = ENV.select { |name, _| name.end_with?("DATABASE_URL") }
            changed = copies.flat_map do |copy|
              original = File.basename(Databases::Redirects.original(copy))
              urls.select { |_, url| url[/[^?]*/].end_with?("/#{original}") }.map { |name, url| [name, copy.url(url)] }
            end
            changed.to_h.merge(variables).merge("RAILS_ENV" => Rails.environment)
          end

          private

          def copies
            return [] unless Rails.application

            declared = Configurations.declared.map { |config| Configurations.database(config) }
            declared.select { |database| Databases::Redirects.copy?(database) }
          end

          def variable(database)
            "#{database.name.upcase}_DATABASE_URL"
          end

          def general_url(database)
            ENV.fetch("DATABASE_URL", nil) if database.name == "primary"
          end
        end
      end
    end
  end
end
