//! A connection to a build's Redis server that survives a short outage.

use std::time::{Duration, Instant};

use redis::{Client, Connection, ErrorKind, FromRedisValue, RedisError, RedisResult, Script};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Address, BuildId, Error};

/// How many nodes may be lost while they hold a unit before the unit is failed.
pub const MAX_LOSSES: u32 = 3;
/// How long to keep trying a server that was never reached. Its address is more likely mistyped than the
/// server restarting.
const FIRST_OUTAGE_LIMIT: Duration = Duration::from_secs(5);
const MIN_OUTAGE_LIMIT: Duration = Duration::from_secs(15);
const MIN_TIMEOUT: Duration = Duration::from_secs(2);
/// The transfer rate that even a slow network is expected to reach.
const MIN_BYTES_PER_SECOND: usize = 1 << 20;
/// How long keys outlive their last use.
const EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);
const KEYS: [&str; 5] = ["build", "units", "log", "leases", "founder"];

/// A client for one build on a Redis server. Each call returns `None` during an outage, for the caller to try
/// again, and an error once the outage has lasted too long.
pub struct BuildClient {
    address: Address,
    build: BuildId,
    connection: Option<Connection>,
    timeout: Duration,
    outage_limit: Duration,
    /// The start and the cause of the current outage.
    outage: Option<(Instant, String)>,
}

/// Builds a script from a file of `scripts/`, preceded by the files that all scripts share.
macro_rules! script {
    ($name:literal) => {
        std::sync::LazyLock::new(|| {
            redis::Script::new(concat!(
                include_str!("scripts/build.lua"),
                include_str!("scripts/units.lua"),
                include_str!("scripts/leases.lua"),
                include_str!(concat!("scripts/", $name, ".lua"))
            ))
        })
    };
}
pub(crate) use script;

impl BuildClient {
    pub fn new(address: Address, build: BuildId) -> Self {
        let (timeout, outage_limit) = (FIRST_OUTAGE_LIMIT, FIRST_OUTAGE_LIMIT);
        Self { address, build, connection: None, timeout, outage_limit, outage: None }
    }

    /// Sets the timeouts to suit `lease`. An outage is then tolerated for twice `lease`.
    pub fn set_timeouts(&mut self, lease: Duration) {
        self.outage_limit = (lease * 2).max(MIN_OUTAGE_LIMIT);
        self.timeout = (lease / 4).max(MIN_TIMEOUT);
    }

    /// The message for the user during an outage.
    pub fn outage_message(&self) -> Option<String> {
        let (address, seconds) = (&self.address, self.outage_limit.as_secs());
        let (_, cause) = self.outage.as_ref()?;
        Some(format!("Redis at {address} does not answer ({cause}). qa keeps trying for {seconds} s."))
    }

    /// Records the probes that a collector asks for, for the nodes that have yet to start.
    pub fn request_probes(&mut self, requested_probes: &[&str]) -> Result<Option<()>, Error> {
        let key = self.build.key("wishes");
        let mut both = redis::pipe();
        both.atomic().sadd(&key, requested_probes).cmd("EXPIRE").arg(&key).arg(EXPIRY.as_secs());
        self.attempt(0, |connection| both.exec(connection))
    }

    pub fn requested_probes(&mut self) -> Result<Option<Vec<String>>, Error> {
        let key = self.build.key("wishes");
        self.attempt(0, |connection| redis::cmd("SMEMBERS").arg(key).query(connection))
    }

    /// The manifest that the build was created with, for all nodes to read. It can be large.
    pub fn manifest(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let key = self.build.key("build");
        match self.attempt(0, |connection| redis::cmd("HGET").arg(key).arg("charter").query(connection))? {
            Some(None) => Err(self.lost("no longer has it")),
            manifest => Ok(manifest.flatten()),
        }
    }

    pub(crate) fn call<T: FromRedisValue>(
        &mut self,
        script: &Script,
        mut request: Value,
        attachments: &[&[u8]],
    ) -> Result<Option<T>, Error> {
        request["expiry"] = (EXPIRY.as_millis() as u64).into();
        request["most_losses"] = MAX_LOSSES.into();
        let mut invocation = script.prepare_invoke();
        invocation.key(&KEYS.map(|name| self.build.key(name))).arg(request.to_string()).arg(attachments);
        let bytes = attachments.iter().map(|attachment| attachment.len()).sum();
        self.attempt(bytes, |connection| invocation.invoke(connection))
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T, Error> {
        serde_json::from_str(json).map_err(|error| self.unfit(format!("it gave a strange answer: {error}")))
    }

    fn attempt<T>(
        &mut self,
        bytes: usize,
        act: impl FnOnce(&mut Connection) -> RedisResult<T>,
    ) -> Result<Option<T>, Error> {
        let timeout = self.timeout + Duration::from_secs((bytes / MIN_BYTES_PER_SECOND) as u64);
        let error = match self.connect(timeout).and_then(act) {
            Ok(answer) => {
                self.outage = None;
                return Ok(Some(answer));
            }
            Err(error) => error,
        };
        // A late answer must not be taken for the answer to the next call.
        self.connection = None;
        let cause = self.temporary_cause(&error)?;
        // The outage counts from the first failure, so that time in which this process was frozen is not
        // blamed on Redis.
        let since = self.outage.get_or_insert_with(|| (Instant::now(), cause.clone())).0;
        if since.elapsed() < self.outage_limit {
            return Ok(None);
        }
        Err(Error::Unreachable {
            address: self.address.to_string(),
            seconds: self.outage_limit.as_secs(),
            cause,
        })
    }

    fn connect(&mut self, timeout: Duration) -> RedisResult<&mut Connection> {
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => Client::open(self.address.info.clone())?.get_connection_with_timeout(self.timeout)?,
        };
        connection.set_read_timeout(Some(timeout))?;
        connection.set_write_timeout(Some(timeout))?;
        Ok(self.connection.insert(connection))
    }

    /// Describes `error` if it may be temporary. Any other error is returned as an `Error`.
    fn temporary_cause(&self, error: &RedisError) -> Result<String, Error> {
        let (address, text) = (&self.address, error.to_string());
        let refused = |advice: &str| Err(Error::Usage(format!("Redis at {address} {advice}")));
        match (error.kind(), error.code()) {
            (_, Some("QALOST")) => Err(self.lost(error.detail().unwrap_or_default())),
            (_, Some("NOAUTH")) => refused("wants a password. Give it as redis://:PASSWORD@HOST."),
            (ErrorKind::AuthenticationFailed, _) | (_, Some("WRONGPASS")) => {
                refused("did not accept the user and password in --queue.")
            }
            (_, Some("LOADING" | "BUSY" | "READONLY" | "MASTERDOWN" | "TRYAGAIN" | "OOM" | "MISCONF")) => {
                Ok(text)
            }
            (ErrorKind::Io, _) if text.contains("certificate") => refused(&format!(
                "has a certificate that is not trusted ({text}). SSL_CERT_FILE can name the authority to trust."
            )),
            _ if error.is_timeout() => Ok("timed out".to_owned()),
            // The parser reports a connection that ends in the middle of an answer.
            (ErrorKind::Io | ErrorKind::Parse, _) => Ok(text),
            _ if text.contains("max number of clients") => Ok(text),
            _ => Err(self.unfit(text)),
        }
    }

    fn lost(&self, how: &str) -> Error {
        Error::Lost { build: self.build.to_string(), address: self.address.to_string(), how: how.to_owned() }
    }

    pub(crate) fn unfit(&self, cause: String) -> Error {
        Error::Unfit { address: self.address.to_string(), cause }
    }
}
