//! Tells a difference between two rates from chance.

use qa_flaky::Rate;

/// The numbers of trials in each arm at which a comparison is tested for significance.
pub(super) const LOOKS: [u32; 10] = [8, 12, 16, 24, 32, 48, 64, 96, 128, 192];
/// The significance level for naming a cause. It applies at each look, so that chance passes any of the ten
/// less than once in a thousand.
pub(super) const PROOF: f64 = 1e-4;
/// The significance level for starting a search.
pub(super) const LEAD: f64 = 0.02;

/// Fisher's exact test, one-sided: the chance that so many of all failures fall to `treated`, if
/// the treatment makes no difference.
pub(super) fn chance(treated: Rate, control: Rate) -> f64 {
    let (failures, runs) = (treated.failures + control.failures, treated.runs + control.runs);
    let ways = |own| ln_choose(treated.runs, own) + ln_choose(control.runs, failures - own);
    let all_ways = ln_choose(runs, failures);
    (treated.failures..=failures.min(treated.runs)).map(|own| (ways(own) - all_ways).exp()).sum()
}

/// Returns whether even the last look would prove nothing, allowing for bad luck in the treated arm so far.
pub(super) fn is_hopeless(treated: Rate, control: Rate) -> bool {
    let runs = LOOKS[LOOKS.len() - 1];
    let project = |rate: Rate| Rate { failures: (rate.value() * f64::from(runs)).round() as u32, runs };
    let lucky = Rate { failures: (treated.failures + 2).min(treated.runs), ..treated };
    chance(project(lucky), project(control)) > PROOF
}

fn ln_choose(all: u32, chosen: u32) -> f64 {
    (1..=chosen.min(all - chosen)).map(|index| (f64::from(all - index + 1) / f64::from(index)).ln()).sum()
}

/// Wald's sequential probability ratio test. It decides whether a subset of the other tests gives the
/// failure rate of the whole set, or that of the test alone.
#[derive(Clone, Copy)]
pub(super) struct Sprt {
    if_cause: f64,
    if_not: f64,
}

impl Sprt {
    /// The log-likelihood at which a subset is accepted. If the whole set always fails and the test alone
    /// never does, two failures accept a subset and two passes reject it.
    pub(super) const ACCEPTS: f64 = 4.5;
    pub(super) const REJECTS: f64 = -4.0;

    pub(crate) fn new(whole: Rate, alone: Rate) -> Self {
        let if_not = alone.value().min(0.8);
        let if_cause = whole.value().min(0.9).max(if_not * 1.2 + 0.02);
        Self { if_cause, if_not: if_not.max(if_cause / 30.0) }
    }

    /// Returns the log-likelihood ratio of one outcome, in favour of the subset being the cause.
    pub(super) fn weigh(self, is_hit: bool) -> f64 {
        if is_hit { self.if_cause / self.if_not } else { (1.0 - self.if_cause) / (1.0 - self.if_not) }.ln()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(failures: u32, runs: u32) -> Rate {
        Rate { failures, runs }
    }

    #[test]
    fn it_agrees_with_the_lady_tasting_tea() {
        assert!((chance(rate(4, 4), rate(0, 4)) - 1.0 / 70.0).abs() < 1e-12);
        assert!((chance(rate(3, 4), rate(1, 4)) - 17.0 / 70.0).abs() < 1e-12);
        assert!((chance(rate(0, 4), rate(4, 4)) - 1.0).abs() < 1e-12);
        assert!((chance(rate(0, 0), rate(0, 0)) - 1.0).abs() < 1e-12);
    }

    #[test]
    fn a_clean_split_is_proven_at_the_first_look() {
        assert!(chance(rate(LOOKS[0], LOOKS[0]), rate(0, LOOKS[0])) <= PROOF);
        assert!(is_hopeless(rate(8, 8), rate(8, 8)) && !is_hopeless(rate(0, 8), rate(0, 8)));
    }

    #[test]
    fn a_hit_always_weighs_for_guilt_and_a_miss_against() {
        for (whole, alone) in (0..=20).flat_map(|whole| (0..=20).map(move |alone| (whole, alone))) {
            let sprt = Sprt::new(rate(whole, 20), rate(alone, 20));
            let (hit, miss) = (sprt.weigh(true), sprt.weigh(false));
            assert!(hit.is_finite() && miss.is_finite() && hit > 0.0 && miss < 0.0, "{whole} {alone}");
        }
    }
}
