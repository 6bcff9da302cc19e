//! Partitions weighted items into bins, so that each group is even and so is the whole. It uses whole numbers and
//! stable sorts only, to give the same bins on any machine.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

#[derive(Clone, Debug)]
pub(super) struct Item<G> {
    /// The item's weight, which is more than 0.
    pub(super) weight: u128,
    pub(super) group: G,
}

#[derive(Clone, Default)]
struct Part {
    weight: u128,
    items: Vec<usize>,
}

/// Returns each item's bin. No two bins differ by more than the heaviest item, in all or in any group.
pub(super) fn partition<G: Ord>(items: &[Item<G>], bins: usize) -> Vec<usize> {
    let mut groups: BTreeMap<&G, Vec<(u128, usize)>> = BTreeMap::new();
    for (index, item) in items.iter().enumerate() {
        groups.entry(&item.group).or_default().push((item.weight, index));
    }
    let mut groups: Vec<Vec<Part>> = groups.into_values().map(|group| split(group, bins)).collect();
    // The most evenly split groups come last, to fill in what the others left.
    groups.sort_by_key(|parts| Reverse(parts[0].weight - parts.get(bins - 1).map_or(0, |part| part.weight)));

    let mut lightest = empty(bins);
    let mut bin_of = vec![0; items.len()];
    for parts in groups {
        let takers: Vec<_> = parts.iter().filter_map(|_| lightest.pop()).collect();
        for (part, Reverse((weight, bin))) in parts.into_iter().zip(takers) {
            part.items.into_iter().for_each(|item| bin_of[item] = bin);
            lightest.push(Reverse((weight + part.weight, bin)));
        }
    }
    bin_of
}

/// Splits `items` into at most `most` parts, and returns the heaviest part first. Each item, from the
/// heaviest down, goes to the lightest part.
fn split(mut items: Vec<(u128, usize)>, most: usize) -> Vec<Part> {
    items.sort_by_key(|&(weight, _)| Reverse(weight));
    let mut parts = vec![Part::default(); most.min(items.len())];
    let mut lightest = empty(parts.len());
    for (weight, item) in items {
        let Reverse((sum, part)) = &mut *lightest.peek_mut().expect("there is a part for the item");
        *sum += weight;
        parts[*part].weight = *sum;
        parts[*part].items.push(item);
    }
    parts.sort_by_key(|part| Reverse(part.weight));
    parts
}

fn empty(count: usize) -> BinaryHeap<Reverse<(u128, usize)>> {
    (0..count).map(|place| Reverse((0, place))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn bins_are_even_in_all_and_in_each_group(
            items in prop::collection::vec((prop_oneof![1..4_u128, 1..5000_u128], 0..5_u8), 0..80),
            bins in 1..12_usize,
        ) {
            let items: Vec<_> = items.into_iter().map(|(weight, group)| Item { weight, group }).collect();
            let bin_of = partition(&items, bins);
            prop_assert!(bin_of.len() == items.len() && bin_of.iter().all(|bin| *bin < bins));
            for group in (0..5).map(Some).chain([None]) {
                let (mut sums, mut heaviest, mut count) = (vec![0; bins], 0, 0);
                for (item, bin) in items.iter().zip(&bin_of).filter(|(item, _)| group.is_none_or(|group| item.group == group)) {
                    sums[*bin] += item.weight;
                    (heaviest, count) = (heaviest.max(item.weight), count + 1);
                }
                prop_assert!(sums.iter().max().unwrap() - sums.iter().min().unwrap() <= heaviest);
                prop_assert_eq!(sums.iter().filter(|sum| **sum > 0).count(), bins.min(count));
            }
        }
    }

    /// Nodes of one build may have different releases of qa.
    #[test]
    fn ties_are_broken_in_a_fixed_way() {
        let items = [(5, 'a'), (5, 'a'), (5, 'b'), (9, 'b'), (5, 'a'), (1, 'c')];
        assert_eq!(partition(&items.map(|(weight, group)| Item { weight, group }), 2), [0, 1, 0, 1, 0, 1]);
    }
}
