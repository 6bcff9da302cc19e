//! What can go wrong between a cache and its bucket, in words that hold no credentials.

use std::io;
use std::time::Duration;

use crate::Secrets;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A variable is missing or wrong.
    #[error("{0}")]
    Settings(String),
    #[error("the store did not answer in {} s (QA_S3_TIMEOUT sets that)", .0.as_secs_f64())]
    Silent(Duration),
    #[error("the store answered {0}")]
    Refused(String),
    #[error("{0}")]
    Unreachable(String),
    #[error(transparent)]
    Cache(#[from] qa_archive::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn of_request(error: &object_store::Error, secrets: &Secrets) -> Self {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        let mut cause = causes.last().map(ToString::to_string).unwrap_or_default();
        secrets.hide(&mut cause);
        Self::of_cause(&cause)
    }

    /// Builds an error from the code and message in `cause`. The rest is dropped, since S3's answer to a bad
    /// signature repeats the request, with its key and token.
    fn of_cause(cause: &str) -> Self {
        let element = |name: &str| Some(cause.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let tidy = |text: &str| text.trim_end_matches([':', ' ', '.']).chars().take(300).collect();
        match element("Code") {
            Some(code) => Self::Refused(tidy(&format!("{code}: {}", element("Message").unwrap_or_default()))),
            None => Self::Unreachable(tidy(cause.split(['<', '\n']).next().unwrap_or_default())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_code_and_message_of_an_answer_are_shown() {
        let answer = "403: <?xml?>\n<Error><Code>Bad</Code><Message>No.</Message><Token>abc</Token></Error>";
        assert_eq!(Error::of_cause(answer).to_string(), "the store answered Bad: No");
        assert_eq!(Error::of_cause("502 Bad Gateway: <html>abc</html>").to_string(), "502 Bad Gateway");
    }
}
