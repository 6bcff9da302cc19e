//! `--shard` and `--timings`.

use std::env;
use std::path::PathBuf;

use qa_command::Failure;
use qa_runner::Shard;
use qa_select::{MAX_SHARDS, detect_shard, read_timings};
use serde::Serialize;

/// The runner archives the shard, since only its numbers are worth keeping.
#[derive(clap::Args, Serialize)]
pub(crate) struct ShardFlags {
    /// Run the I-th of N shares of the suite, from 1; `auto` takes both from the CI system
    #[arg(long, value_name = "I/N", value_parser = choice, help_heading = "Many machines")]
    #[serde(skip)]
    shard: Option<ShardChoice>,
    /// Balance the shards by this file, which `qa timings` writes; every node needs the same one
    #[arg(long, value_name = "FILE", help_heading = "Many machines")]
    #[serde(skip)]
    timings: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum ShardChoice {
    Auto,
    Fixed(u32, u32),
}

impl ShardFlags {
    pub(crate) fn resolve(&self) -> Result<Option<Shard>, Failure> {
        let (index, total) = match self.shard {
            None => return Ok(None),
            Some(ShardChoice::Fixed(index, total)) => (index, total),
            Some(ShardChoice::Auto) => detect_shard(|name| env::var(name).ok())
                .map_err(|problem| Failure::usage(format!("--shard auto: {problem}")))?,
        };
        Ok(Some(Shard { index, total, timings: self.timings.as_deref().map(read_timings).transpose()? }))
    }
}

fn choice(text: &str) -> Result<ShardChoice, String> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(ShardChoice::Auto);
    }
    let numbers = text
        .split_once('/')
        .and_then(|(index, total)| index.trim().parse().ok().zip(total.trim().parse().ok()));
    match numbers {
        None | Some((_, 0)) => {
            Err("expected a shard and the number of shards, such as 2/4, or `auto`".to_owned())
        }
        Some((_, total)) if total > MAX_SHARDS => Err(format!("there can be at most {MAX_SHARDS} shards")),
        Some((index, total)) if (1..=total).contains(&index) => Ok(ShardChoice::Fixed(index, total)),
        Some((_, total)) => Err(format!("shards are numbered from 1/{total} to {total}/{total}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shard_is_one_of_its_total() {
        assert_eq!(choice(" 2 / 4 "), Ok(ShardChoice::Fixed(2, 4)));
        assert_eq!(choice("AUTO"), Ok(ShardChoice::Auto));
        for wrong in ["0/4", "5/4", "1/0", "2", "/4", "1/", "-1/4", "1/2/3", "1.5/4", "1/10001", ""] {
            assert!(choice(wrong).is_err(), "{wrong}");
        }
    }
}
