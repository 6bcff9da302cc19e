//! The address of a place in S3: `s3://bucket/prefix`.

use std::fmt;

use itertools::Itertools;
use object_store::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub(crate) bucket: String,
    pub(crate) prefix: Path,
}

impl Address {
    /// Parses an S3 address. Returns `None` for a local path. An error never repeats `text`, which may hold a
    /// password.
    pub fn parse(text: &str) -> Result<Option<Self>, &'static str> {
        let is_scheme = |scheme: &str| scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+');
        let text = text.trim();
        let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            let is_typo = text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("s3:"));
            return if is_typo { Err("an S3 address has two slashes: s3://BUCKET/PREFIX") } else { Ok(None) };
        };
        if !scheme.eq_ignore_ascii_case("s3") {
            return Err(
                "expected a folder or s3://BUCKET/PREFIX. Name a store other than AWS in AWS_ENDPOINT_URL.",
            );
        }
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        if bucket.contains([':', '@']) || prefix.contains('?') {
            return Err(
                "an S3 address holds only a bucket and a prefix. Give the rest in AWS_ACCESS_KEY_ID, \
                        AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL.",
            );
        }
        let is_name = bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
            && bucket.len() <= 63
            && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !is_name {
            return Err(
                "expected s3://BUCKET/PREFIX, where BUCKET is up to 63 letters, digits, dots and dashes",
            );
        }
        let prefix = Path::parse(prefix.split('/').filter(|part| !part.is_empty()).join("/"))
            .map_err(|_| "an S3 prefix cannot have `.` or `..` for a folder, nor control characters")?;
        Ok(Some(Self { bucket: bucket.to_owned(), prefix }))
    }

    /// The address of `name` within this address. `name` may have slashes.
    pub fn join(&self, name: &str) -> Self {
        Self {
            bucket: self.bucket.clone(),
            prefix: self.prefix.parts().chain(Path::from(name).parts()).collect(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.prefix.as_ref().is_empty() { "" } else { "/" };
        write!(formatter, "s3://{}{slash}{}", self.bucket, self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_shown_reads_back(rest in "[a-c]{1,3}(/[a-c/.%*é@ ]{0,8}[a-c/])?") {
            if let Ok(address) = Address::parse(&format!("s3://{rest}")) {
                let address = address.unwrap().join("runs/a");
                prop_assert!(address.to_string().ends_with("/runs/a"));
                prop_assert_eq!(Address::parse(&address.to_string()), Ok(Some(address)));
            }
        }
    }

    #[test]
    fn spellings_of_one_place_are_one_address() {
        for text in ["s3://b/x y/z", " S3://b//x y/z/\r\n"] {
            assert_eq!(Address::parse(text).unwrap().unwrap().to_string(), "s3://b/x y/z");
        }
        assert_eq!(Address::parse("s3://b/").unwrap().unwrap().to_string(), "s3://b");
    }

    #[test]
    fn a_slip_is_not_taken_for_a_folder() {
        for text in ["s3:/b/x", "s3://", "s3:///x", "gs://b", "https://h/b", "s3://k:a/b@b/x", "s3://b/../x"]
        {
            assert!(Address::parse(text).is_err(), "{text}");
        }
        for text in ["s3", "tmp/s3://x", "é", ".qa"] {
            assert_eq!(Address::parse(text), Ok(None));
        }
    }
}
