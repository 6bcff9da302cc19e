# frozen_string_literal: true

module QATool
  module Integrations
    module Rails
      # What an app builds at its first request or translation. Once a child has, workers do so before they fork.
      module Memos
        class << self
          # Journey has no way to ask, and drops it whenever a route is added.
          def router_built?
            Rails.application&.initialized? && routes.set.instance_variable_get(:@simulator)
          end

          # From Rails 8, routes are not even drawn until they are needed.
          def build_router
            return unless Rails.application&.initialized?

            ::Rails.application.try(:reload_routes_unless_loaded)
            routes.try(:eager_load!)
          end

          # Other backends may read a database. Outside an app, libraries add translations as they are loaded.
          def translations
            backend = ::I18n.backend if Rails.application&.initialized? && defined?(::I18n::Backend)
            backend if backend && Core.class_name(backend) == "I18n::Backend::Simple"
          end

          private

          def routes
            ::Rails.application.routes
          end
        end

        Warmup.memo("routes", method(:router_built?)) { build_router }
        Warmup.memo("translations", -> { translations&.initialized? }) { translations&.available_locales }
      end
    end
  end
end
