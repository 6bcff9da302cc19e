//! The address of a build: its Redis server, and its id there.

use std::fmt;
use std::str::FromStr;

use redis::{ConnectionInfo, IntoConnectionInfo};

use crate::Error;

const MAX_ID_BYTES: usize = 200;

/// The address of a Redis server. It is displayed without its user and password.
#[derive(Clone)]
pub struct Address {
    pub(crate) info: ConnectionInfo,
    typed_password: Option<String>,
}

impl FromStr for Address {
    type Err = Error;

    /// Parses `url`. An error never repeats `url`, any part of which may be a misplaced password.
    fn from_str(url: &str) -> Result<Self, Error> {
        let wrong = |problem: &str| {
            Error::Usage(format!(
                "--queue {problem}. It takes redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for \
                 TLS. In a password, write / ? # and % as %2F %3F %23 and %25."
            ))
        };
        let url = url.trim();
        let after_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        if after_scheme.split_once(['/', '?', '#']).is_some_and(|(_, after_host)| after_host.contains('@')) {
            return Err(wrong("has an @ after its host"));
        }
        if url.ends_with("#insecure") {
            return Err(Error::Usage(
                "--queue always checks the server's certificate. SSL_CERT_FILE can name one to trust.".into(),
            ));
        }
        let info = url.into_connection_info().map_err(|_| wrong("is not the address of a Redis server"))?;
        let typed_password =
            after_scheme.rsplit_once('@').and_then(|(user, _)| Some(user.split_once(':')?.1.to_owned()));
        Ok(Self { info, typed_password })
    }
}

impl Address {
    /// The password, both decoded and as it was typed, so that it can be hidden wherever a test prints it.
    pub fn passwords(&self) -> impl Iterator<Item = &str> {
        self.info.redis_settings().password().into_iter().chain(self.typed_password.as_deref())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.addr().fmt(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildId(String);

impl BuildId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn key(&self, name: &str) -> String {
        format!("qa:{{{}}}:{name}", self.0)
    }
}

impl FromStr for BuildId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err("it is empty. Is the variable that should hold it set?".to_owned()),
            id if id.len() > MAX_ID_BYTES => Err(format!("it is longer than {MAX_ID_BYTES} bytes")),
            id if id.contains(char::is_control) => Err("it has a control character".to_owned()),
            id => Ok(Self(id.to_owned())),
        }
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(url: &str) -> String {
        url.parse::<Address>().map_or_else(|error| error.to_string(), |address| address.to_string())
    }

    #[test]
    fn an_address_is_read_as_people_paste_it() {
        for url in
            ["redis://cache", " REDIS://cache:6379/0\r\n", "rediss://me:p%2Fw@cache/", "redis://:p@w@cache"]
        {
            assert_eq!(shown(url), "cache:6379");
        }
    }

    #[test]
    fn no_password_is_shown_however_it_is_typed() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut noise = || -> String {
                (0..random.usize(..3))
                    .filter_map(|_| random.choice(*b"/?#@:%[] 7\\"))
                    .map(char::from)
                    .collect()
            };
            let url = format!("redis://user:{}4242{}sesame{}@cache:6379", noise(), noise(), noise());
            let shown = shown(&url);
            assert!(!shown.contains("4242") && !shown.contains("sesame"), "{url} is shown as {shown}");
        }
    }
}
