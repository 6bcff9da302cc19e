//! Trouble that every test would meet gets one message.

use std::net::TcpListener;

use super::app::{Server, app, seeded_app, unique_name};
use super::configurations::library;
use crate::support::Project;

#[track_caller]
fn refuses(project: &Project, words: &str, reason: &str) {
    let output = project.qa(&format!("{words} --jobs 2"));
    output.exits(70).says(reason).never_says("_helper.rb");
    assert_eq!(output.text().matches(reason).count(), 1, "{output}");
}

#[test]
fn a_server_that_is_down() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = |adapter| format!("{adapter}://someone@127.0.0.1:{port}/shop_test");
    refuses(&app().env("DATABASE_URL", url("postgresql")), "rspec", "Start its server");
    refuses(&app().env("DATABASE_URL", url("mysql2")), "minitest", "Start its server");
    // This helper does not connect.
    let lazy = library(&format!("ActiveRecord::Base.establish_connection('{}')", url("postgresql")));
    refuses(&lazy, "rspec", "Start its server");
}

#[test]
fn pending_migrations() {
    let project = seeded_app().file(
        "db/migrate/20200101000000_add_gadgets.rb",
        "class AddGadgets < ActiveRecord::Migration[6.1]; end",
    );
    for framework in ["rspec", "minitest"] {
        refuses(&project, framework, "(20200101000000_add_gadgets.rb). Run `bin/rails db:migrate`");
    }
}

/// The statement that the message suggests must cure it.
fn role_may_not_create_databases(server: Server, set_up: &str, administration: &str) {
    let name = unique_name();
    for statement in set_up.replace("NAME", &name).split(';') {
        server.sql(administration, statement);
    }
    let project = library("ActiveRecord::Base.establish_connection(ENV['URL'])")
        .env("URL", server.url(Some(&name), &name));
    let table = "ActiveRecord::Base.connection.create_table(:notes, force: true) { |t| t.string :text }";
    project.write(
        "spec/helper.rb",
        &format!("{}{table}\nNote.create!(text: 'seed')", project.read("spec/helper.rb")),
    );
    refuses(&project, "rspec", "may not create databases");

    let message = project.qa("rspec --jobs 2").text();
    let cure = message.split_once("run `").unwrap().1.rsplit_once("`,").unwrap().0;
    server.sql(administration, cure);
    project.run("rspec --jobs 2").expect(0, "2 pass");
}

#[test]
#[ignore = "needs PostgreSQL, which script/test starts"]
fn a_postgresql_role_that_may_not_create_databases() {
    let set_up = "CREATE ROLE NAME LOGIN; CREATE DATABASE NAME OWNER NAME";
    role_may_not_create_databases(Server::PostgreSql, set_up, "postgres");
}

#[test]
#[ignore = "needs MariaDB, which script/test starts"]
fn a_mariadb_user_who_may_not_create_databases() {
    let set_up = "CREATE USER NAME@localhost; CREATE DATABASE NAME; GRANT ALL ON NAME.* TO NAME@localhost";
    role_may_not_create_databases(Server::MariaDb, set_up, "mysql");
}
