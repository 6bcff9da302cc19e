//! A redis-server of a test's own, on loopback.

use std::net::TcpListener;

use crate::support::{Background, Project};

/// As it stands in an address, and as it is.
pub(crate) const PASSWORD: [&str; 2] = ["open%2Fsesame", "open/sesame"];

pub(crate) struct Redis {
    server: Option<Background>,
    pub(crate) folder: Project,
    pub(crate) port: u16,
    flags: String,
}

impl Redis {
    pub(crate) fn start() -> Self {
        Self::with(Project::new(), "--port PORT")
    }

    /// `flags` say how it listens on `PORT`.
    pub(crate) fn with(folder: Project, flags: &str) -> Self {
        // Below those that the system hands out, which another process could take during a restart.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..20_000));
        let port = ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let mut redis = Self { server: None, folder, port, flags: flags.replace("PORT", &port.to_string()) };
        redis.resume();
        redis
    }

    pub(crate) fn url(&self) -> String {
        format!("redis://:{}@127.0.0.1:{}", PASSWORD[0], self.port)
    }

    /// `how` is `save` or `nosave`.
    pub(crate) fn shut_down(&mut self, how: &str) {
        self.ask(&format!("shutdown {how}"));
        self.server.take().unwrap().wait().exits(0);
    }

    /// With what it last saved.
    pub(crate) fn resume(&mut self) {
        let mut command = self.folder.command("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD[1]]);
        let mut server = self.folder.spawn(command.args(self.flags.split(' ')));
        server.wait_for_text("Ready to accept connections");
        self.server = Some(server);
    }

    pub(crate) fn ask(&self, words: &str) -> String {
        let mut command = self.folder.command("redis-cli");
        command.env("REDISCLI_AUTH", PASSWORD[1]).args(["-h", "127.0.0.1", "-p", &self.port.to_string()]);
        self.folder.spawn(command.args(words.split(' '))).wait().exits(0).stdout.trim().to_owned()
    }
}
