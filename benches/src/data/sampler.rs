//! Lines that reach every kernel even when they are few, and that take no time to generate.

use gfsst_testkit::{noise, text};

/// Exactly `len` bytes. The two halves differ enough to be cut into segments.
pub fn lines(len: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(1);
    let words = text(1, len / 4);
    let mut bytes = Vec::with_capacity(len);
    // Every predicate that `once` has holds for some of these.
    bytes.extend(b"a\n\n the special requests\n");
    for line in words.chunks(37) {
        bytes.extend(line.iter().chain(b"\n"));
    }
    // Repeats, some of them in runs, and then one long line with bytes that need escapes.
    let repeated: Vec<_> = words.chunks(23).take(20).collect();
    while let Some(line) = rng.choice(&repeated).filter(|_| bytes.len() < len * 2 / 5) {
        bytes.extend([line, &b"\n"[..]].concat().repeat(rng.usize(1..4)));
    }
    bytes.extend(text(1, len / 10));
    bytes.extend(noise(2, len / 100));
    while bytes.len() < len {
        bytes.extend(format!("{:X}-{}\n", rng.u32(..), rng.u16(..)).as_bytes());
    }
    bytes.truncate(len);
    bytes
}
