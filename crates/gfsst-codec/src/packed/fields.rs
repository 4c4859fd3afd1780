//! Joins digits into the numbers of their fields, and writes those as the bits of a stream.

use super::pattern::Pattern;

/// The fewest symbols that are written at once. With fewer, a pass would wait for the last one's stores.
const LEAST_CYCLE_LEN: usize = 512;

/// Writes a [cycle](super::cycle) at a time: some repeats of a pattern that fill whole bytes.
pub struct Fields {
    /// For each symbol of a cycle, what its digit is worth in the number of its field.
    place_values: Vec<u16>,
    /// For distances of 1, 2, 4 and so on: all ones for each symbol whose field reaches that far back.
    reaches: Vec<Vec<u16>>,
    /// Those fields of a cycle that take any bits.
    ends: Vec<FieldEnd>,
    /// The bytes of a cycle in the stream.
    stored_len: usize,
    sums: [Vec<u16>; 2],
}

struct FieldEnd {
    /// The factor that turns its number into a fraction, with 32 bits to spare.
    scale: u64,
    /// Its last symbol in the cycle.
    last: u16,
    /// The byte and the bit where it starts, and the bits of the bytes that it completes.
    byte: u16,
    bit: u8,
    completed: u8,
}

impl Fields {
    /// Bytes past its cycles that a stream must have. Eight are stored for each field, however few are complete.
    pub const SLACK: usize = 8;

    pub fn new(pattern: &Pattern) -> Self {
        let repeats = pattern.cycle_repeats(LEAST_CYCLE_LEN);
        let (mut place_values, mut reaches, mut ends, mut bits) = (vec![], vec![], vec![], 0);
        for field in (0..repeats).flat_map(|_| &pattern.fields) {
            let mut worth = field.combinations;
            for position in &pattern.positions[field.positions.clone()] {
                // Constants at the start of a field have the digit zero, so sums need not reach them.
                let reach =
                    if worth == field.combinations { 0 } else { reaches.last().unwrap_or(&0) + 1 };
                worth /= u32::from(position.radix);
                place_values.push(worth as u16);
                reaches.push(reach);
            }
            let (byte, bit) = ((bits / 8) as u16, (bits % 8) as u8);
            ends.extend((field.width > 0).then(|| FieldEnd {
                scale: (1 << (32 + field.width)) / u64::from(field.combinations),
                last: place_values.len() as u16 - 1,
                byte,
                bit,
                completed: (bit + field.width as u8) & !7,
            }));
            bits += field.width as usize;
        }
        let longest: usize = reaches.iter().copied().max().unwrap_or(0);
        let reaching = |log: u32| {
            Vec::from_iter(
                reaches.iter().map(|&reach| if reach >= 1 << log { u16::MAX } else { 0 }),
            )
        };
        let reaches = (0..usize::BITS - longest.leading_zeros()).map(reaching).collect();
        let sums = [(); 2].map(|()| vec![0; place_values.len()]);
        Self { place_values, reaches, ends, stored_len: bits / 8, sums }
    }

    /// The symbols in a cycle, and its bytes in the stream.
    pub fn cycle_lens(&self) -> (usize, usize) {
        (self.place_values.len(), self.stored_len)
    }

    /// Writes the cycle of `digits` to the start of `stream`.
    #[inline(always)]
    pub fn write(&mut self, digits: &[u8], stream: &mut [u8]) {
        let [mut sums, mut next] = self.sums.each_mut().map(Vec::as_mut_slice);
        for ((sum, &digit), &worth) in sums.iter_mut().zip(digits).zip(&self.place_values) {
            *sum = u16::from(digit).wrapping_mul(worth);
        }
        // Each pass doubles the number of symbols that a sum covers, up to the start of its field.
        for (log, reaches) in self.reaches.iter().enumerate() {
            let distance = 1 << log;
            next[..distance].copy_from_slice(&sums[..distance]);
            let terms = sums[distance..].iter().zip(&*sums).zip(&reaches[distance..]);
            for (sum, ((&own, &earlier), &reaches)) in next[distance..].iter_mut().zip(terms) {
                *sum = own.wrapping_add(earlier & reaches);
            }
            (sums, next) = (next, sums);
        }
        let mut word = 0;
        for &FieldEnd { scale, last, byte, bit, completed } in &self.ends {
            // The fraction is rounded up, so that it is the least one that has these digits.
            word |=
                ((u64::from(sums[usize::from(last)]) * scale + u64::from(u32::MAX)) >> 32) << bit;
            stream[byte.into()..][..8].copy_from_slice(&word.to_le_bytes());
            word >>= completed;
        }
    }
}
