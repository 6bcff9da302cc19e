//! Deals weighted cards into hands, so that each suit is even and so is the whole. It uses whole numbers and
//! stable sorts only, to give the same hands on any machine.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

#[derive(Clone, Debug)]
pub(super) struct Card<S> {
    /// More than 0.
    pub(super) weight: u128,
    pub(super) suit: S,
}

#[derive(Clone, Default)]
struct Pile {
    weight: u128,
    cards: Vec<usize>,
}

/// Each card's hand. No two hands differ by more than the heaviest card, in all or in any suit.
pub(super) fn deal<S: Ord>(cards: &[Card<S>], hands: usize) -> Vec<usize> {
    let mut suits: BTreeMap<&S, Vec<(u128, usize)>> = BTreeMap::new();
    for (index, card) in cards.iter().enumerate() {
        suits.entry(&card.suit).or_default().push((card.weight, index));
    }
    let mut suits: Vec<Vec<Pile>> = suits.into_values().map(|suit| pile_up(suit, hands)).collect();
    // The most even come last, to fill in what the others left.
    suits.sort_by_key(|piles| Reverse(piles[0].weight - piles.get(hands - 1).map_or(0, |pile| pile.weight)));

    let mut lightest = empty(hands);
    let mut dealt = vec![0; cards.len()];
    for piles in suits {
        let takers: Vec<_> = piles.iter().filter_map(|_| lightest.pop()).collect();
        for (pile, Reverse((weight, hand))) in piles.into_iter().zip(takers) {
            pile.cards.into_iter().for_each(|card| dealt[card] = hand);
            lightest.push(Reverse((weight + pile.weight, hand)));
        }
    }
    dealt
}

/// The heaviest card goes first, and each onto the lightest pile. Returns the heaviest pile first.
fn pile_up(mut cards: Vec<(u128, usize)>, most: usize) -> Vec<Pile> {
    cards.sort_by_key(|&(weight, _)| Reverse(weight));
    let mut piles = vec![Pile::default(); most.min(cards.len())];
    let mut lightest = empty(piles.len());
    for (weight, card) in cards {
        let Reverse((sum, pile)) = &mut *lightest.peek_mut().expect("there is a pile for the card");
        *sum += weight;
        piles[*pile].weight = *sum;
        piles[*pile].cards.push(card);
    }
    piles.sort_by_key(|pile| Reverse(pile.weight));
    piles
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
        fn hands_are_even_in_all_and_in_each_suit(
            cards in prop::collection::vec((prop_oneof![1..4_u128, 1..5000_u128], 0..5_u8), 0..80),
            hands in 1..12_usize,
        ) {
            let cards: Vec<_> = cards.into_iter().map(|(weight, suit)| Card { weight, suit }).collect();
            let dealt = deal(&cards, hands);
            prop_assert!(dealt.len() == cards.len() && dealt.iter().all(|hand| *hand < hands));
            for suit in (0..5).map(Some).chain([None]) {
                let (mut sums, mut heaviest, mut count) = (vec![0; hands], 0, 0);
                for (card, hand) in cards.iter().zip(&dealt).filter(|(card, _)| suit.is_none_or(|suit| card.suit == suit)) {
                    sums[*hand] += card.weight;
                    (heaviest, count) = (heaviest.max(card.weight), count + 1);
                }
                prop_assert!(sums.iter().max().unwrap() - sums.iter().min().unwrap() <= heaviest);
                prop_assert_eq!(sums.iter().filter(|sum| **sum > 0).count(), hands.min(count));
            }
        }
    }

    /// Nodes of one build may have different releases of qa.
    #[test]
    fn ties_are_broken_in_a_fixed_way() {
        let cards = [(5, 'a'), (5, 'a'), (5, 'b'), (9, 'b'), (5, 'a'), (1, 'c')];
        assert_eq!(deal(&cards.map(|(weight, suit)| Card { weight, suit }), 2), [0, 1, 0, 1, 0, 1]);
    }
}
