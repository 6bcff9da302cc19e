//! Reads a timings file: JSON from path to seconds, as `qa timings` and knapsack write it, or the
//! `path:seconds` lines of parallel_tests' runtime log.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use qa_command::Failure;

const MAX_BYTES: u64 = 64 << 20;
const MAX_SECONDS: f64 = 1e9;

/// Reads a timings file. Any problem is an error, since a node that went on without the file would divide
/// the suite differently from the other nodes.
pub fn read_timings(path: &Path) -> Result<HashMap<String, Duration>, Failure> {
    let mut text = String::new();
    let timings = match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text)) {
        Err(error) => Err(error.to_string()),
        Ok(size) if size as u64 > MAX_BYTES => Err("it is over 64 MiB".to_owned()),
        Ok(_) => parse(&text),
    };
    timings.map_err(|problem| {
        Failure::usage(format!(
            "cannot read the timings in {}: {problem}. Write them with `qa timings`, or leave out --timings on \
             every node.",
            path.display()
        ))
    })
}

fn parse(text: &str) -> Result<HashMap<String, Duration>, String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let entries: BTreeMap<String, f64> = match text.trim_start().chars().next() {
        None => return Err("the file is empty".to_owned()),
        Some('{' | '[') => serde_json::from_str(&text).map_err(|error| error.to_string())?,
        Some(_) => {
            let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
            let entries = lines.map(|(number, line)| {
                let entry = line.rsplit_once(':');
                let entry = entry.and_then(|(file, time)| Some((file.to_owned(), time.trim().parse().ok()?)));
                entry.ok_or_else(|| format!("line {number} is not like `spec/cart_spec.rb:1.5`"))
            });
            entries.collect::<Result<_, _>>()?
        }
    };
    let timing = |(file, seconds): (String, f64)| match (0.0..=MAX_SECONDS).contains(&seconds) {
        true => Ok((file.trim().trim_start_matches("./").to_owned(), Duration::from_secs_f64(seconds))),
        false => Err(format!("{file} cannot take {seconds} seconds")),
    };
    entries.into_iter().map(timing).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn both_forms_read_alike(files in prop::collection::btree_map("[a-z][a-z/:é ]{0,9}\\.rb", 0..9_000_u32, 1..9)) {
            let files: BTreeMap<_, _> = files.into_iter().map(|(file, n)| (file, f64::from(n) / 8.0)).collect();
            let expected = files.iter().map(|(file, time)| (file.clone(), Duration::from_secs_f64(*time)));
            let expected = Ok(expected.collect());
            let lines: String = files.iter().map(|(file, time)| format!("./{file}: {time}\r\n\r\n")).collect();
            prop_assert_eq!(&parse(&format!("\u{feff}{lines}")), &expected);
            prop_assert_eq!(&parse(&format!("\u{feff}\n{}", serde_json::json!(files))), &expected);
        }
    }

    #[test]
    fn a_damaged_file_is_refused() {
        for (text, complaint) in [
            (" \n", "empty"),
            (r#"{"a.rb": 1.5, "b.r"#, "line 1"),
            (r#"{"a.rb": "slow"}"#, "line 1"),
            (r#"{"a.rb": -1}"#, "a.rb cannot take -1"),
            ("a.rb:NaN", "cannot take"),
            ("a.rb:1\n\nb.rb:1,5", "line 3"),
        ] {
            assert!(parse(text).unwrap_err().contains(complaint), "{text}");
        }
    }
}
