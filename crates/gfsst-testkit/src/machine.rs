//! Seeded rows like those that programs write, which suit edits, packing and a compact map.

use fastrand::Rng;

use crate::{Rows, noise, sentences, text};

const HEX: &[u8] = b"0123456789abcdef";
const DIGITS: &[u8] = b"0123456789";
const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// How many kinds of [`identifiers`] there are.
pub const IDENTIFIER_KINDS: usize = 6;

/// `count` lines of a log, in which a few kinds of events take turns.
pub fn log_lines(seed: u64, count: usize) -> Rows {
    let (mut rng, mut time) = (Rng::with_seed(seed), 1_700_000_000_000u64);
    let mut line = |number: usize| {
        time += rng.u64(..400);
        let (job, host) = (number / 40, rng.u8(..8));
        let event = match rng.u8(..3) {
            0 => format!(r#""event":"start","job":{job},"host":"worker-{host}.example.org""#),
            1 => format!(r#""event":"read","job":{job},"bytes":{},"cached":false"#, rng.u16(..)),
            _ => format!(r#""event":"end","job":{job},"status":"ok","retries":{}"#, host / 7),
        };
        format!(r#"{{"time":{time},{event},"service":"harbour-master","version":"4.2.1"}}"#)
    };
    (0..count).map(|number| Some(line(number).into_bytes())).collect()
}

/// `count` identifiers of one `kind`: UUIDs, digests, numbers, hexadecimal tokens of many lengths,
/// keys with a prefix, or padded base64.
pub fn identifiers(seed: u64, count: usize, kind: usize) -> Rows {
    let mut rng = Rng::with_seed(seed);
    let mut identifier = || {
        let len = rng.usize(6..40);
        let shape = match kind % IDENTIFIER_KINDS {
            0 => "xxxxxxxx-xxxx-4xxx-xxxx-xxxxxxxxxxxx".into(),
            1 => format!("sha256-{}=", "*".repeat(43)),
            2 => "No. #### #### ###".into(),
            3 => "x".repeat(len),
            4 => format!("key_{}", "*".repeat(len)),
            _ => "*".repeat(len) + &"=".repeat(len.next_multiple_of(4) - len),
        };
        let fill = |byte| match byte {
            b'x' => HEX[rng.usize(..16)],
            b'#' => DIGITS[rng.usize(..10)],
            b'*' => BASE64[rng.usize(..64)],
            byte => byte,
        };
        Some(shape.bytes().map(fill).collect())
    };
    (0..count).map(|_| identifier()).collect()
}

/// `count` rows in runs of about eight, where nearby runs keep to a few of some 300 values.
pub fn short_runs(seed: u64, count: usize) -> Rows {
    let (mut rng, values) = (Rng::with_seed(seed), sentences(seed, 300, 14));
    let mut rows = Vec::new();
    while rows.len() < count {
        let value = &values[(rows.len() * 300 / count + rng.usize(..4)) % 300];
        rows.extend(vec![value.clone(); rng.usize(1..16)]);
    }
    rows.truncate(count);
    rows
}

/// `count` rows that are each a recent one with a few stretches of any bytes put in, cut out or replaced.
pub fn near_repeats(rng: &mut Rng, count: usize) -> Rows {
    let (longest, words) = ([30, 30, 300, 1500][rng.usize(..4)], text(rng.u64(..), 4096));
    let mut values = vec![words[..longest].to_vec()];
    while values.len() <= count {
        let mut value = values[values.len() - 1 - rng.usize(..values.len().min(5))].clone();
        for _ in 0..rng.usize(..4) {
            let start = rng.usize(..=value.len());
            let most = if rng.u8(..20) == 0 { longest } else { 4 };
            let len = rng.usize(..=most).min(longest.saturating_sub(value.len()) + 2);
            let new = match rng.u8(..8) {
                0 => noise(rng.u64(..), len),
                1 => (0..len).map(|_| rng.u8(0xF6..)).collect(),
                _ => words[rng.usize(..2000)..][..len].to_vec(),
            };
            let cut = if rng.bool() { len } else { rng.usize(..=most) };
            value.splice(start..value.len().min(start + cut), new);
        }
        values.push(value);
    }
    values.into_iter().skip(1).map(Some).collect()
}

/// `rows`, with a random share each replaced by nulls, by empty rows, and by rows of other shapes.
pub fn with_odd_rows(rng: &mut Rng, mut rows: Rows) -> Rows {
    let [nulls, empty, odd] = [(); 3].map(|()| [0.0, 0.0, 0.01, 0.1][rng.usize(..4)]);
    for row in &mut rows {
        let len = row.as_ref().map_or(0, Vec::len);
        if rng.f64() < nulls {
            *row = None;
        } else if rng.f64() < empty {
            *row = Some(Vec::new());
        } else if rng.f64() < odd {
            *row = Some(noise(rng.u64(..), [1, len, len + 1, 300][rng.usize(..4)]));
        }
    }
    rows
}
