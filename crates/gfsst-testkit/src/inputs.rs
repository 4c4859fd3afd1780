//! Seeded inputs that have exposed faults in compressors of this kind.

use fastrand::Rng;

/// Words from a vocabulary that depends on `seed`, so that each seed trains another table.
pub fn text(seed: u64, len: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(seed);
    let mut word = || (0..rng.usize(2..9)).map(|_| rng.lowercase()).chain([' ']).collect();
    let words: Vec<String> = (0..60).map(|_| word()).collect();
    let mut text = Vec::with_capacity(len + 9);
    while text.len() < len {
        text.extend(words[rng.usize(..words.len())].as_bytes());
    }
    text.truncate(len);
    text
}

/// Bytes that do not compress.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// The shortest lengths, and those one under, at and one over each internal size. They rise.
pub fn edge_lengths() -> Vec<usize> {
    // From a word and a vector, through a tile and the samples, to a block and the shortest cut.
    let sizes = (4..=18).map(|log| 1 << log).chain([3 << 11, 3 << 16]);
    let mut lengths: Vec<_> = sizes.flat_map(|size| size - 1..=size + 1).chain(0..=9).collect();
    lengths.sort_unstable();
    lengths
}

/// Inputs of up to 600 KiB that stress escapes, edges, extreme ratios and ties, with their names.
pub fn hard_inputs() -> Vec<(&'static str, Vec<u8>)> {
    let repeat = |unit: &[u8], len| unit.iter().copied().cycle().take(len).collect::<Vec<_>>();
    let mut rng = Rng::with_seed(1);
    let letters = || b'A'..=b'Z';
    let ties = letters().flat_map(|a| letters().flat_map(move |b| [a, b].repeat(10)));
    let padded_pairs = (0..9000).flat_map(|row| &b"ab\0\0\0\0\0\0\0\0"[..2 + row % 9]);
    let few_letters = (0..70_000).map(|_| b"ab c\n"[rng.usize(..5)]).collect();
    let tiles = |tile: u64| if tile % 3 == 1 { noise(tile, 2048) } else { text(2, 2048) };
    let digits = text(3, 200_000).into_iter().map(|letter| b'0' + letter % 10).collect();
    vec![
        ("NULs", vec![0; 70_001]),
        ("255s", vec![0xFF; 70_001]),
        ("eight to one", repeat(b"01234567", 3000 * 40)),
        ("every byte value in turn", repeat(&Vec::from_iter(0..=255), 70_000)),
        ("noise", noise(4, 140_000)),
        ("noise that repeats", repeat(&noise(5, 700), 70_000)),
        ("tiles of noise among text", (0..70).flat_map(tiles).collect()),
        ("runs of 255 in text", sprinkled(&mut rng, |rng| vec![0xFF; rng.usize(1..=70)])),
        ("stray bytes in text", sprinkled(&mut rng, |rng| vec![rng.u8(..)])),
        ("a literal at the very end", [vec![b'a'; 66_000], vec![0xFE]].concat()),
        ("symbols that end in NULs", padded_pairs.copied().collect()),
        ("ties", ties.collect()),
        ("few letters", few_letters),
        ("one word across every tile edge", repeat(b"needle!", 7 * 2048 * 5)),
        ("three kinds of data", [text(6, 200_000), digits, noise(7, 200_000)].concat()),
        ("other scripts", repeat("север 北門 🚢 gate\r\n".as_bytes(), 70_000)),
    ]
}

/// Text with an `insert` after every few hundred bytes.
fn sprinkled(rng: &mut Rng, insert: impl Fn(&mut Rng) -> Vec<u8>) -> Vec<u8> {
    text(8, 140_000).chunks(397).flat_map(|part| [part, &insert(rng)].concat()).collect()
}
