//! The plain twin of the script writer, which defines what the CPU and the GPU write.

use std::collections::BTreeSet;

use super::bases::{GRAM_LEN, MISSING_COST, NAMING_COST, REACH, RIVAL_BASES, SIGNED_LEN, bit_of};
use super::write::{MIN_COPY_LEN, MIN_SUFFIX_LEN, WINDOW};
use super::{
    ALONE, COPY, COPY_REST, COPY_SUFFIX, ESCAPE, FIRST_MARKER, FROM_EARLIER, FROM_PREVIOUS,
    MAX_ARGUMENT, SKIP_AND_COPY,
};
use crate::Level;

/// The joined scripts of the `values` of one block.
pub fn scripts(values: &[&[u8]], level: Level) -> Vec<u8> {
    let signatures: Vec<_> = values.iter().map(|value| signature(value)).collect();
    let mut scripts = Vec::new();
    for (place, (value, own)) in values.iter().zip(&signatures).enumerate() {
        let cost = |&distance: &usize| {
            let other = &signatures[place - distance];
            let naming = if distance == 1 { 0 } else { NAMING_COST };
            MISSING_COST * (own - other).len() as u32 + (other - own).len() as u32 + naming
        };
        let mut distances: Vec<_> = (1..=place.min(REACH)).collect();
        distances.sort_by_key(|distance| (level == Level::Best && *distance > 1, cost(distance)));
        distances.truncate(if level == Level::Best { 1 + RIVAL_BASES } else { 1 });
        let tried = distances.iter().map(|&back| (edits(value, values[place - back], back), back));
        let shortest =
            tried.min_by_key(|(script, back)| (script.len() + usize::from(*back > 1), *back));
        let edited = shortest.map(|(script, _)| script);
        let alone = || [vec![ALONE], escaped(value)].concat();
        scripts.extend(edited.filter(|script| script.len() < value.len()).unwrap_or_else(alone));
    }
    scripts
}

fn signature(value: &[u8]) -> BTreeSet<usize> {
    let grams = value[..value.len().min(SIGNED_LEN)].windows(GRAM_LEN);
    grams.map(|gram| bit_of(std::array::from_fn(|at| gram[at]))).collect()
}

fn edits(value: &[u8], base: &[u8], distance: usize) -> Vec<u8> {
    let prefix = shared_len(value.iter(), base.iter());
    let suffix = shared_len(value[prefix..].iter().rev(), base[prefix..].iter().rev());
    let suffix = if suffix < MIN_SUFFIX_LEN { 0 } else { suffix };
    let mut script = match distance {
        1 => copy(&[FROM_PREVIOUS], prefix),
        _ => copy(&[FROM_EARLIER, distance as u8], prefix),
    };

    let mut value = &value[prefix..value.len() - suffix];
    let mut base = &base[prefix..base.len() - suffix];
    while let Some((literals, skip)) = find_copy(value, base) {
        let len = shared_len(value[literals..].iter(), base[skip..].iter());
        script.extend(escaped(&value[..literals]));
        script.extend(match skip == literals {
            true => copy(&[COPY], len),
            false => copy(&[SKIP_AND_COPY, skip as u8], len),
        });
        (value, base) = (&value[literals + len..], &base[skip + len..]);
    }

    script.extend(escaped(value));
    match suffix {
        0 => {}
        _ if base.len() == value.len() => script.push(COPY_REST),
        1..=MAX_ARGUMENT => script.extend([COPY_SUFFIX, suffix as u8]),
        _ => {
            script.extend(arguments(base.len()).flat_map(|skip| [SKIP_AND_COPY, skip, 0]));
            script.push(COPY_REST);
        }
    }
    script
}

fn find_copy(value: &[u8], base: &[u8]) -> Option<(usize, usize)> {
    value.windows(MIN_COPY_LEN).enumerate().find_map(|(literals, wanted)| {
        let skip = base.windows(MIN_COPY_LEN).take(WINDOW).position(|found| found == wanted)?;
        Some((literals, skip))
    })
}

/// The steps that copy `len` bytes, the first of which begins with `start`.
fn copy(start: &[u8], len: usize) -> Vec<u8> {
    let steps = arguments(len).flat_map(|len| [COPY, len]);
    start.iter().copied().chain(steps.skip(1)).collect()
}

/// One or more arguments that add up to `number`.
fn arguments(number: usize) -> impl Iterator<Item = u8> {
    let counted = (0..number.max(1)).step_by(MAX_ARGUMENT);
    counted.map(move |counted| (number - counted).min(MAX_ARGUMENT) as u8)
}

fn escaped(literals: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte.checked_sub(FIRST_MARKER) {
        Some(argument) => vec![ESCAPE, argument],
        None => vec![byte],
    };
    literals.iter().flat_map(escape).collect()
}

fn shared_len<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(x, y)| x == y).count()
}
