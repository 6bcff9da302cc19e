//! The credentials and settings for reaching S3, from the usual AWS variables.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, fs};

use object_store::aws::AmazonS3Builder;
use object_store::{Certificate, ClientOptions};
use reqwest::Url;
use sha2::{Digest, Sha256};

use crate::{Address, Error, Secrets};

const KEY: &str = "AWS_ACCESS_KEY_ID";
const SECRET: &str = "AWS_SECRET_ACCESS_KEY";
const TOKEN: &str = "AWS_SESSION_TOKEN";
const TIMEOUT: &str = "QA_S3_TIMEOUT";
/// The variables that name the endpoint. The first that is set wins.
const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
/// The sets of variables from which object_store takes credentials. With none of them it would ask the
/// instance metadata service.
const CREDENTIAL_SOURCES: [&[&str]; 4] = [
    &[KEY, SECRET],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
];

/// The AWS variables of the environment. The type has no `Debug`, so that it cannot be printed.
pub struct S3Settings(BTreeMap<String, String>);

impl S3Settings {
    pub fn from_environment() -> Self {
        Self::of(
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())),
        )
    }

    /// Keeps the variables that concern S3 and are not empty. A CI system gives an empty value for a secret
    /// that a job may not have.
    fn of(variables: impl Iterator<Item = (String, String)>) -> Self {
        let ours = variables.filter(|(name, _)| name.starts_with("AWS_") || name == TIMEOUT);
        Self(
            ours.map(|(name, value)| (name, value.trim().to_owned()))
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    pub fn secrets(&self) -> Secrets {
        let names = [KEY, SECRET, TOKEN, "AWS_SSE_CUSTOMER_KEY_BASE64"];
        Secrets::new(names.into_iter().filter_map(|name| self.get(name)))
    }

    /// A name for a local folder, which differs for each store, bucket and prefix.
    pub fn folder_name(&self, address: &Address) -> String {
        let endpoint = self.endpoint().map_or("", |(_, url)| url.trim_end_matches('/'));
        format!("{}-{}", address.bucket, hex::encode(&Sha256::digest(format!("{endpoint} {address}"))[..6]))
    }

    /// How long to wait for an answer, if the user has said.
    pub(crate) fn timeout(&self) -> Result<Option<Duration>, Error> {
        let read = |text: &str| {
            let seconds = text
                .trim_end_matches('s')
                .parse()
                .ok()
                .filter(|seconds| (0.001..=86_400.0).contains(seconds));
            seconds.map(Duration::from_secs_f64).ok_or_else(|| {
                Error::Settings(format!("{TIMEOUT} is {text}, but must be a number of seconds, such as 30"))
            })
        };
        self.get(TIMEOUT).map(read).transpose()
    }

    pub(crate) fn builder(&self, address: &Address) -> Result<AmazonS3Builder, Error> {
        self.check().map_err(Error::Settings)?;
        let builder = AmazonS3Builder::new().with_client_options(self.client_options()?);
        let known =
            self.0.iter().filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value)));
        let builder = known.fold(builder, |builder, (key, value)| builder.with_config(key, value));
        Ok(builder.with_bucket_name(&address.bucket))
    }

    fn client_options(&self) -> Result<ClientOptions, Error> {
        let is_plain = self.endpoint().is_some_and(|(_, url)| url.to_ascii_lowercase().starts_with("http:"));
        // `Bucket` enforces the timeouts. A slim container has no certificates, and needs none for plain
        // HTTP.
        let options = ClientOptions::new().with_timeout_disabled().with_allow_http(is_plain);
        let options = options.with_no_system_certificates(is_plain && self.get(KEY).is_some());
        let Some(path) = self.get("AWS_CA_BUNDLE") else { return Ok(options) };
        let wrong =
            |problem: String| Error::Settings(format!("cannot read AWS_CA_BUNDLE, {path}: {problem}"));
        let bundle = fs::read(path).map_err(|error| wrong(error.to_string()))?;
        let certificates = Certificate::from_pem_bundle(&bundle).map_err(|error| wrong(error.to_string()))?;
        Ok(certificates.into_iter().fold(options, ClientOptions::with_root_certificate))
    }

    /// Checks the variables. An error never repeats a value, since one in the wrong variable could be a
    /// secret.
    fn check(&self) -> Result<(), String> {
        // object_store panics on what does not fit in a header or a URL.
        for name in [KEY, TOKEN, "AWS_REGION", "AWS_DEFAULT_REGION"] {
            let fits = |c: char| {
                if name.ends_with("REGION") {
                    c.is_ascii_alphanumeric() || "-_".contains(c)
                } else {
                    c.is_ascii_graphic()
                }
            };
            if self.get(name).is_some_and(|value| !value.chars().all(fits)) {
                return Err(format!("{name} has a space or another character that cannot be in it"));
            }
        }
        if let Some((name, text)) = self.endpoint() {
            let is_bare = |url: &Url| {
                url.username().is_empty()
                    && url.password().is_none()
                    && url.query().or(url.fragment()).is_none()
            };
            let is_web =
                ["http://", "https://"].iter().any(|scheme| text.to_ascii_lowercase().starts_with(scheme));
            let is_uri = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/[]%".contains(c));
            if !(is_web && is_uri && Url::parse(text).is_ok_and(|url| is_bare(&url))) {
                return Err(format!("{name} must be like https://HOST:PORT, with no user or password"));
            }
        }
        let has = |name: &&str| self.get(name).is_some();
        let wants_instance_role =
            self.get("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("false"));
        match (has(&KEY), has(&SECRET)) {
            (true, false) => Err(format!("{KEY} is set, but {SECRET} is not")),
            (false, true) => Err(format!("{SECRET} is set, but {KEY} is not")),
            _ if wants_instance_role || CREDENTIAL_SOURCES.iter().any(|names| names.iter().all(has)) => {
                Ok(())
            }
            _ => Err(format!(
                "there are no credentials. Set {KEY} and {SECRET} (`aws configure export-credentials --format env` \
                 prints a profile's), or AWS_EC2_METADATA_DISABLED=false to use an EC2 instance's role"
            )),
        }
    }

    fn endpoint(&self) -> Option<(&'static str, &str)> {
        ENDPOINTS.into_iter().find_map(|name| Some((name, self.get(name)?)))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

/// These tests make no client, so nothing is ever contacted.
#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: &str = "AWS_ACCESS_KEY_ID=k,AWS_SECRET_ACCESS_KEY=s";

    fn access(variables: &str) -> S3Settings {
        let pairs = variables.split(',').filter_map(|pair| pair.split_once('='));
        S3Settings::of(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())))
    }

    #[test]
    fn the_metadata_service_is_no_fallback() {
        for variables in [
            "",
            "AWS_ACCESS_KEY_ID=,AWS_SECRET_ACCESS_KEY= ",
            "AWS_PROFILE=ci,AWS_REGION=eu-west-1,AWS_SESSION_TOKEN=t",
            "AWS_ROLE_ARN=r",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=u",
            "AWS_EC2_METADATA_DISABLED=true",
        ] {
            assert!(access(variables).check().unwrap_err().contains("no credentials"), "{variables}");
        }
        for variables in
            [KEYS, "AWS_ROLE_ARN=r,AWS_WEB_IDENTITY_TOKEN_FILE=f", "AWS_EC2_METADATA_DISABLED=False"]
        {
            assert_eq!(access(variables).check(), Ok(()));
        }
    }

    #[test]
    fn every_source_of_credentials_reaches_object_store() {
        let address = Address::parse("s3://b").unwrap().unwrap();
        for names in CREDENTIAL_SOURCES {
            let builder = S3Settings::of(names.iter().map(|name| (name.to_string(), "x".into())))
                .builder(&address)
                .unwrap();
            for name in names {
                assert_eq!(
                    builder.get_config_value(&name.to_lowercase().parse().unwrap()).as_deref(),
                    Some("x")
                );
            }
        }
    }

    #[test]
    fn a_wrong_variable_is_named_but_not_shown() {
        for wrong in [
            "AWS_ENDPOINT_URL=http://me:hush@store",
            "AWS_ENDPOINT_URL_S3=hush:9000",
            "AWS_ENDPOINT_URL=http://hush hush",
            "AWS_SESSION_TOKEN=hush\nhush",
            "AWS_REGION=hush/hush",
        ] {
            let complaint = access(&format!("{KEYS},{wrong}")).check().unwrap_err();
            assert!(complaint.starts_with(wrong.split('=').next().unwrap()) && !complaint.contains("hush"));
        }
        assert!(access("AWS_ACCESS_KEY_ID=k").check().unwrap_err().ends_with("AWS_SECRET_ACCESS_KEY is not"));
    }

    #[test]
    fn each_store_and_prefix_has_its_own_folder() {
        let name = |variables, text| access(variables).folder_name(&Address::parse(text).unwrap().unwrap());
        assert_eq!(
            name("AWS_ENDPOINT_URL=http://a/", "s3://b/p/"),
            name("AWS_ENDPOINT=http://a", "s3://b/p")
        );
        assert_ne!(name("AWS_ENDPOINT_URL=http://a", "s3://b/p"), name("", "s3://b/p"));
        assert_ne!(name("", "s3://b/p"), name("", "s3://b/q"));
    }
}
