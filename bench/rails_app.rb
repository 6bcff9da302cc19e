# frozen_string_literal: true

module Bench
  # A Rails app with a model, a controller and two spec files for each of its resources. Like a real one,
  # it is slow to boot because it has much code to load.
  module RailsApp
    LIBRARIES = 300
    APPLICATION = <<~RUBY
      require "rails"
      require "active_record/railtie"
      require "action_controller/railtie"
      require "action_view/railtie"
      require "active_job/railtie"
      Dir[File.expand_path("../lib/domain/*.rb", __dir__)].sort.each { |file| require file }

      class Shop < Rails::Application
        config.root = File.expand_path("..", __dir__)
        config.load_defaults Rails::VERSION::STRING.to_f
        config.eager_load = false
        config.cache_classes = true
        config.secret_key_base = "only for a benchmark"
        config.hosts.clear
        config.logger = Logger.new(nil)
      end
    RUBY
    # The name is numbered for the peers, which need that; qa's own databases need no such thing.
    DATABASE = <<~YAML
      test:
        adapter: sqlite3
        database: db/test<%= ENV["TEST_ENV_NUMBER"] unless ENV.key?("QA_WORKER") %>.sqlite3
    YAML
    VIEW = "<% @items.each do |item| %><p><%= link_to item.name, item %></p><% end %>"
    HELPER = <<~RUBY
      ENV["RAILS_ENV"] = "test"
      require_relative "../config/environment"
      require "rspec/rails"
      ActiveRecord::Schema.verbose = false
      load Rails.root.join("db/schema.rb") unless ActiveRecord::Base.connection.table_exists?("item1s")
      RSpec.configure do |config|
        config.use_transactional_fixtures = true
        config.infer_spec_type_from_file_location!
      end
    RUBY

    class << self
      def files(resources)
        names = (1..resources).map { |number| "item#{number}" }
        fixed = { "config/application.rb" => APPLICATION, "config/database.yml" => DATABASE, "config.ru" => "",
                  "config/environment.rb" => "require_relative 'application'\nRails.application.initialize!\n",
                  "config/routes.rb" => routes(names), "db/schema.rb" => schema(names),
                  "spec/rails_helper.rb" => HELPER }
        [fixed, libraries, *names.map { |name| resource(name, name.capitalize) }].inject(:merge)
      end

      private

      def routes(names)
        "Rails.application.routes.draw do\n#{names.map { |name| "  resources :#{name}s\n" }.join}end\n"
      end

      def schema(names)
        tables = names.map { |name| "  create_table(:#{name}s) { |t| t.string :name; t.integer :price }\n" }
        "ActiveRecord::Schema.define(version: 0) do\n#{tables.join}end\n"
      end

      def libraries
        (1..LIBRARIES).map do |number|
          methods = (1..100).map do |rule|
            "  def rule#{rule}(order, rate: #{rule})\n    order.map { |line| line[:price] * rate + #{number} }" \
              ".select(&:positive?).each_slice(3).map { |part| { rule: 'r#{rule}', total: part.sum } }\n  end\n"
          end
          ["lib/domain/rules#{number}.rb", "class Rules#{number}\n#{methods.join}end\n"]
        end.to_h
      end

      def resource(name, model)
        { "app/models/#{name}.rb" => "class #{model} < ActiveRecord::Base\n  validates :name, presence: true\nend\n",
          "app/controllers/#{name}s_controller.rb" => controller(model),
          "app/views/#{name}s/index.html.erb" => VIEW,
          "spec/models/#{name}_spec.rb" => model_spec(model),
          "spec/requests/#{name}s_spec.rb" => request_spec(name, model) }
      end

      def controller(model)
        <<~RUBY
          class #{model}sController < ActionController::Base
            def index
              @items = #{model}.order(:name)
            end
          end
        RUBY
      end

      def model_spec(model)
        <<~RUBY
          require "rails_helper"
          RSpec.describe #{model} do
            12.times do |number|
              it "adds up \#{number}" do
                10.times { |price| described_class.create!(name: "n", price: price) }
                expect(described_class.sum(:price)).to eq(45)
              end
            end
          end
        RUBY
      end

      def request_spec(name, model)
        <<~RUBY
          require "rails_helper"
          RSpec.describe "#{model}s" do
            6.times do |number|
              it "lists \#{number}" do
                10.times { |price| #{model}.create!(name: "n\#{price}", price: price) }
                get "/#{name}s"
                expect(response.body.scan("<p>").size).to eq(10)
              end
            end
          end
        RUBY
      end
    end
  end
end
