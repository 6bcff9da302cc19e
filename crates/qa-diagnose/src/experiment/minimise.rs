//! Shrinks a list to the few members that it needs, as in Zeller and Hildebrandt's delta debugging.

/// The most parts that a list is divided into. If none of them can be left out, many members are needed and
/// not a few.
const FINEST_DIVISION: usize = 16;

/// Returns the members that are needed, in their order. `choose` is shown smaller lists, and picks one that
/// is still enough, if any is. Later members are tried first, since what ran last is likeliest to matter.
pub(super) fn minimise<T: Clone, E>(
    mut members: Vec<T>,
    mut choose: impl FnMut(&[Vec<T>]) -> Result<Option<usize>, E>,
) -> Result<Vec<T>, E> {
    let mut parts = 2;
    while members.len() > 1 {
        parts = parts.min(members.len());
        let edge = |part: usize| part * members.len() / parts;
        let without = |part: usize| [&members[..edge(part)], &members[edge(part + 1)..]].concat();
        let mut smaller: Vec<Vec<T>> = (0..parts).map(without).collect();
        match choose(&smaller)? {
            Some(chosen) => (members, parts) = (smaller.swap_remove(chosen), (parts - 1).max(2)),
            None if parts >= members.len().min(FINEST_DIVISION) => break,
            None => parts *= 2,
        }
    }
    Ok(members)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Also returns how many lists were looked at.
    fn find(size: usize, needed: &[usize]) -> (Vec<usize>, usize) {
        let mut looks = 0;
        let found = minimise((0..size).collect(), |lists| {
            let mut lists = lists.iter().inspect(|_| looks += 1);
            Ok::<_, ()>(lists.position(|list| needed.iter().all(|member| list.contains(member))))
        });
        (found.unwrap(), looks)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_finds_just_the_members_that_are_needed(needed in prop::collection::btree_set(0..300_usize, 1..=4)) {
            let needed: Vec<usize> = needed.into_iter().collect();
            prop_assert_eq!(find(300, &needed).0, needed);
        }

        #[test]
        fn one_in_a_thousand_takes_at_most_twenty_looks(needed in 0..1000_usize) {
            let (found, looks) = find(1000, &[needed]);
            prop_assert!(found == [needed] && looks <= 20, "{looks}");
        }
    }

    #[test]
    fn it_gives_up_when_all_are_needed() {
        let all: Vec<usize> = (0..200).collect();
        assert_eq!(find(200, &all), (all, 2 + 4 + 8 + 16));
    }
}
