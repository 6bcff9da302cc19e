//! `--shard auto`: which node of how many this is, by the variables of the CI system.

/// The most shards that a suite can be divided into.
pub const MAX_SHARDS: u32 = 10_000;

struct CiSystem {
    name: &'static str,
    index: &'static str,
    total: &'static str,
    /// The index of the system's first node.
    first: u32,
}

const GITLAB: CiSystem =
    CiSystem { name: "GitLab", index: "CI_NODE_INDEX", total: "CI_NODE_TOTAL", first: 1 };
const SYSTEMS: [CiSystem; 4] = [
    CiSystem { name: "CircleCI", index: "CIRCLE_NODE_INDEX", total: "CIRCLE_NODE_TOTAL", first: 0 },
    CiSystem {
        name: "Buildkite",
        index: "BUILDKITE_PARALLEL_JOB",
        total: "BUILDKITE_PARALLEL_JOB_COUNT",
        first: 0,
    },
    GITLAB,
    // Kubernetes does not tell a pod how many there are, so that variable is the user's to set.
    CiSystem { name: "Kubernetes", index: "JOB_COMPLETION_INDEX", total: "JOB_COMPLETIONS", first: 0 },
];

/// Returns the shard, from 1, and the number of shards. A wrong guess would lose tests, so any doubt is an
/// error.
pub fn detect_shard(variable: impl Fn(&str) -> Option<String>) -> Result<(u32, u32), String> {
    let variable =
        |name: &str| variable(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let mut found: Option<(&CiSystem, (u32, u32))> = None;
    for system in &SYSTEMS {
        let Some(index) = variable(system.index) else { continue };
        let shard = system.read(&index, variable(system.total))?;
        if let Some((other, _)) = found.replace((system, shard)).filter(|(_, theirs)| *theirs != shard) {
            return Err(format!("{} and {} disagree. Give the shard as I/N.", other.index, system.index));
        }
    }
    match found {
        Some((_, shard)) => Ok(shard),
        // That is how GitLab marks a job with no `parallel`.
        None if variable(GITLAB.total).as_deref() == Some("1") => Ok((1, 1)),
        None => {
            let names = SYSTEMS.map(|system| format!("{} ({})", system.index, system.name)).join(", ");
            Err(format!("none of these is set: {names}. Make the job parallel, or give the shard as I/N."))
        }
    }
}

impl CiSystem {
    fn read(&self, index: &str, total: Option<String>) -> Result<(u32, u32), String> {
        let Self { name, index: index_name, total: total_name, first } = self;
        let total = total.ok_or_else(|| {
            format!("{index_name} is set, but {total_name} is not. Set it to the number of nodes.")
        })?;
        let count = total.parse().ok().filter(|count| (1..=MAX_SHARDS).contains(count));
        let count: u32 =
            count.ok_or_else(|| format!("{total_name} is {total}, but must be from 1 to {MAX_SHARDS}"))?;
        let last = first + count - 1;
        match index.parse().ok().filter(|index: &u32| (*first..=last).contains(index)) {
            Some(index) => Ok((index - first + 1, count)),
            None => Err(format!(
                "{index_name} is {index}, but {name} numbers {count} nodes from {first} to {last}. Give the shard \
                 as I/N."
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    fn detect_shard(variables: &str) -> Result<(u32, u32), String> {
        let pairs = || variables.split(' ').filter_map(|pair| pair.split_once('='));
        super::detect_shard(|wanted| {
            pairs().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_owned())
        })
    }

    #[test]
    fn each_system_counts_in_its_own_way() {
        for (variables, shard) in [
            ("CIRCLE_NODE_INDEX=0 CIRCLE_NODE_TOTAL=4", (1, 4)),
            ("BUILDKITE_PARALLEL_JOB=4 BUILDKITE_PARALLEL_JOB_COUNT=5", (5, 5)),
            ("CI_NODE_INDEX=3 CI_NODE_TOTAL=3", (3, 3)),
            ("CI_NODE_INDEX= CI_NODE_TOTAL=1", (1, 1)),
            ("JOB_COMPLETION_INDEX=1 JOB_COMPLETIONS=8 CI_NODE_TOTAL=1", (2, 8)),
            ("CIRCLE_NODE_INDEX=1 CIRCLE_NODE_TOTAL=2 CI_NODE_INDEX=2 CI_NODE_TOTAL=2", (2, 2)),
        ] {
            assert_eq!(detect_shard(variables), Ok(shard), "{variables}");
        }
    }

    #[test]
    fn doubt_is_an_error() {
        for (variables, complaint) in [
            ("", "none of these is set"),
            ("CI_NODE_TOTAL=4", "none of these is set"),
            ("JOB_COMPLETION_INDEX=0", "JOB_COMPLETIONS is not"),
            ("CI_NODE_INDEX=0 CI_NODE_TOTAL=4", "from 1 to 4"),
            ("CIRCLE_NODE_INDEX=4 CIRCLE_NODE_TOTAL=4", "from 0 to 3"),
            ("CIRCLE_NODE_INDEX=0 CIRCLE_NODE_TOTAL=0", "must be from 1"),
            ("CIRCLE_NODE_INDEX=1 CIRCLE_NODE_TOTAL=2 CI_NODE_INDEX=1 CI_NODE_TOTAL=2", "disagree"),
        ] {
            assert!(detect_shard(variables).unwrap_err().contains(complaint), "{variables}");
        }
    }
}
