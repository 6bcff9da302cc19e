# frozen_string_literal: true

module QATool
  module Integrations
    module Rails
      # Warm-up for the router and the translations, which an app builds on first use. Once a child has built them,
      # workers do so before they fork.
      module Memos
        LOADING = %i[init_translations load_translations load_file store_translations].freeze
        SIMPLE = %r{/i18n/backend/(?:simple|base)\.rb\z}.freeze

        class << self
          # Whether the router is built. Journey has no public way to ask, and drops its simulator whenever a route is
          # added.
          def router_built?
            Rails.application&.initialized? && routes.set.instance_variable_get(:@simulator)
          end

          # Builds the router. From Rails 8, routes are not even drawn until they are needed.
          def build_router
            return unless Rails.application&.initialized?

            ::Rails.application.try(:reload_routes_unless_loaded)
            routes.try(:eager_load!)
          end

          # The app's I18n backend, if it loads as the simple one does. Other backends may read a database, and outside
          # an app, libraries add translations as they are loaded.
          def translations
            backend = ::I18n.backend if Rails.application&.initialized? && defined?(::I18n::Backend)
            backend if backend && LOADING.all? { |name| simple?(backend, name) }
          end

          private

          def simple?(backend, name)
            backend.respond_to?(name, true) && SIMPLE =~ backend.method(name).source_location.to_a.first
          end

          def routes
            ::Rails.application.routes
          end
        end

        Warmup.memo("routes", method(:router_built?)) { build_router }
        Warmup.memo("translations", -> { translations&.initialized? }) do
          translations.send(:init_translations) if translations && !translations.initialized?
        end
      end
    end
  end
end
