//! What the least and the greatest value of a part say about a test, before any value is read.

use std::cmp::Ordering;

use crate::part::Bounds;

/// What a test asks of a value's place in the order of bytes.
pub enum Span {
    Any,
    /// It passes if this says so of its order to the bytes.
    Order(Vec<u8>, fn(Ordering) -> bool),
    /// It must be one of these, which are sorted.
    Among(Vec<Vec<u8>>),
    /// It must start with the bytes, and `is_enough` if it then passes.
    Prefix {
        bytes: Vec<u8>,
        is_enough: bool,
    },
}

impl Span {
    /// Whether all values within `bounds` pass, or all fail, if that is certain.
    pub fn verdict(&self, bounds: &Bounds) -> Option<bool> {
        match self {
            Self::Any => None,
            Self::Order(bytes, passes) => {
                let mut verdicts = possible_orders(bounds, bytes).map(passes);
                let first = verdicts.next()?;
                verdicts.all(|verdict| verdict == first).then_some(first)
            }
            Self::Among(values) => {
                let next = values.get(values.partition_point(|value| &value[..] < bounds.least));
                next.is_none_or(|value| !may_reach(bounds, value)).then_some(false)
            }
            Self::Prefix { bytes, is_enough } => {
                if start_of(bounds.least, bytes.len()) > &bytes[..] || !may_reach(bounds, bytes) {
                    return Some(false);
                }
                let all_have_it =
                    bounds.least.starts_with(bytes) && bounds.greatest.starts_with(bytes);
                (all_have_it && *is_enough).then_some(true)
            }
        }
    }
}

/// The orders that a value within `bounds` can have to `bytes`.
fn possible_orders(bounds: &Bounds, bytes: &[u8]) -> impl Iterator<Item = Ordering> {
    let may_pass =
        may_reach(bounds, bytes) && !(bounds.is_greatest_whole && bounds.greatest == bytes);
    [
        (bounds.least < bytes, Ordering::Less),
        (bounds.least <= bytes && may_reach(bounds, bytes), Ordering::Equal),
        (may_pass, Ordering::Greater),
    ]
    .into_iter()
    .filter_map(|(is_possible, order)| is_possible.then_some(order))
}

/// Whether a value within `bounds` can be as great as `bytes`. A bound that was cut short can go on with anything.
fn may_reach(bounds: &Bounds, bytes: &[u8]) -> bool {
    let compared =
        if bounds.is_greatest_whole { bytes } else { start_of(bytes, bounds.greatest.len()) };
    compared <= bounds.greatest
}

fn start_of(bytes: &[u8], len: usize) -> &[u8] {
    &bytes[..bytes.len().min(len)]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every verdict must hold for each value, however short the bounds are cut.
    #[test]
    fn verdicts_hold_for_all_values() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut word = || -> Vec<u8> { (0..rng.usize(..4)).map(|_| rng.u8(..3)).collect() };
        let mut certain = 0;
        for case in 0..20_000 {
            let (values, bytes, other) = ([word(), word(), word()], word(), word());
            let (least, greatest) = (values.iter().min().unwrap(), values.iter().max().unwrap());
            let bounds = Bounds {
                least: start_of(least, case % 4),
                greatest: start_of(greatest, case % 4),
                is_least_whole: least.len() <= case % 4,
                is_greatest_whole: greatest.len() <= case % 4,
            };
            let mut check = |span: Span, holds: &dyn Fn(&[u8]) -> bool| {
                let verdict = span.verdict(&bounds);
                assert!(
                    values
                        .iter()
                        .all(|value| verdict.is_none_or(|verdict| verdict == holds(value))),
                    "{case}"
                );
                certain += usize::from(verdict.is_some());
            };
            for passes in [
                Ordering::is_eq,
                Ordering::is_ne,
                Ordering::is_lt,
                Ordering::is_le,
                Ordering::is_gt,
            ] {
                check(Span::Order(bytes.clone(), passes), &|value| passes(value.cmp(&bytes)));
            }
            check(Span::Prefix { bytes: bytes.clone(), is_enough: true }, &|value| {
                value.starts_with(&bytes)
            });
            let mut list = vec![bytes.clone(), other];
            list.sort();
            check(Span::Among(list.clone()), &|value| list.iter().any(|listed| listed == value));
        }
        assert!(certain > 20_000, "{certain}");
    }
}
