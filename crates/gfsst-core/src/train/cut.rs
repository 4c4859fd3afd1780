//! Ends a segment where the byte frequencies of its probes shift.
//!
//! A window starts as many short pieces. The two neighbours that are most alike are merged, again
//! and again, until merging any more would cost more than another table does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytemuck::Zeroable;

use super::sample::chunk_within;
use super::scratch;
use crate::Level;
use crate::geometry::{BLOCK_LEN, MIN_CUT_LEN};

/// Bytes in a probe. Many short ones say more than a few long ones.
const PROBE_LEN: usize = 64;
/// The most pieces that a window starts as. Longer windows get longer pieces.
const MAX_PIECES: usize = 512;
/// Fraction bits of a logarithm.
const LOG_BITS: u32 = 16;

/// How a window is probed, and what justifies a cut in it.
struct Layout {
    pieces: usize,
    piece_len: usize,
    probes_per_piece: usize,
    /// The bits that coding the probes on either side of a cut apart must save.
    least_saving: i64,
}

impl Layout {
    fn new(len: usize, level: Level) -> Self {
        // Chance alone saves up to a few hundred bits. The default level asks for more, as each
        // table takes as long to train as megabytes do to encode.
        let (probes_per_piece, least_saving) = match level {
            Level::Fast => (0, 0),
            Level::Default => (4, 800),
            Level::Best => (10, 500),
        };
        let piece_len = len.div_ceil(MAX_PIECES).max(1).next_multiple_of(BLOCK_LEN);
        // The last piece takes the bytes left over.
        let pieces =
            if probes_per_piece > 0 && len >= 2 * MIN_CUT_LEN { len / piece_len } else { 0 };
        Self { pieces, piece_len, probes_per_piece, least_saving }
    }
}

/// The parts of a window of `len` bytes which, joined in this order, are its probes.
///
/// They are under 1% of it, and there are none if the window is never cut.
pub fn probe_ranges(len: usize, level: Level) -> impl Iterator<Item = Range<usize>> {
    let Layout { pieces, piece_len, probes_per_piece, .. } = Layout::new(len, level);
    let stride = piece_len / probes_per_piece.max(1);
    (0..pieces * probes_per_piece).map(move |probe| {
        let start = probe / probes_per_piece * piece_len + probe % probes_per_piece * stride;
        chunk_within(start..start + stride, PROBE_LEN)
    })
}

/// Consecutive pieces that have been merged, kept at the first one's index.
#[derive(Clone, Copy, Zeroable)]
struct Run {
    counts: [u32; 256],
    /// What the probes would take under their own frequencies, in fractions of a bit.
    entropy: i64,
    previous: usize,
    /// Where the next run starts; zero once this one is part of another.
    end: usize,
}

/// A cost, the start of a run, and where the run after it ended when the cost was taken.
type Merge = Reverse<(i64, usize, usize)>;

#[derive(Default)]
pub(super) struct Cutter {
    runs: Vec<Run>,
    merges: BinaryHeap<Merge>,
}

impl Cutter {
    pub fn cut(&mut self, probes: &[u8], len: usize, level: Level, ends: &mut Vec<usize>) {
        let layout = Layout::new(len, level);
        let runs = scratch(&mut self.runs, layout.pieces);
        let piece_probes = probes.chunks((layout.probes_per_piece * PROBE_LEN).max(1));
        // Counting only the byte values present makes text several times as quick.
        let (mut bin_of, mut bins) = ([0; 256], 0);
        probes.iter().for_each(|&byte| bin_of[usize::from(byte)] = 1);
        for bin in bin_of.iter_mut().filter(|bin| **bin == 1) {
            *bin = bins as u8;
            bins += 1;
        }
        for (index, (run, probes)) in runs.iter_mut().zip(piece_probes).enumerate() {
            run.counts[..bins].fill(0);
            probes.iter().for_each(|&b| run.counts[usize::from(bin_of[usize::from(b)])] += 1);
            run.entropy = entropy(run.counts[..bins].iter().copied());
            (run.previous, run.end) = (index.wrapping_sub(1), index + 1);
        }

        let offer = |runs: &[Run], start: usize| {
            let left = runs.get(start)?;
            let right = runs.get(left.end)?;
            let sums = left.counts[..bins].iter().zip(&right.counts).map(|(a, b)| a + b);
            Some(Reverse((entropy(sums) - left.entropy - right.entropy, start, right.end)))
        };
        self.merges.reserve(3 * layout.pieces);
        self.merges.extend((0..layout.pieces).filter_map(|start| offer(runs, start)));
        while let Some(Reverse((cost, start, end))) = self.merges.pop() {
            let middle = runs[start].end;
            if middle == 0 || runs.get(middle).is_none_or(|right| right.end != end) {
                continue;
            }
            let shorter_len = (middle - start).min(end - middle) * layout.piece_len;
            if cost >> LOG_BITS >= layout.least_saving && shorter_len >= MIN_CUT_LEN {
                continue;
            }
            let (before, after) = runs.split_at_mut(middle);
            let (left, right) = (&mut before[start], &mut after[0]);
            left.counts[..bins].iter_mut().zip(&right.counts).for_each(|(a, b)| *a += b);
            left.entropy += right.entropy + cost;
            (left.end, right.end) = (end, 0);
            if let Some(next) = runs.get_mut(end) {
                next.previous = start;
            }
            self.merges.extend(offer(runs, runs[start].previous));
            self.merges.extend(offer(runs, start));
        }

        let cuts = (1..layout.pieces).filter(|&start| runs[start].end != 0);
        ends.extend(cuts.map(|start| start * layout.piece_len));
        ends.push(len);
    }
}

/// The size of bytes with these `counts` under an ideal code for them.
fn entropy(counts: impl Iterator<Item = u32>) -> i64 {
    let (total, sum) = counts.fold((0, 0), |(total, sum), n| (total + n, sum + times_log(n)));
    times_log(total) - sum
}

/// `n` × log₂ `n`, with [`LOG_BITS`] of fraction.
#[inline(always)]
fn times_log(n: u32) -> i64 {
    const EXACT_BITS: u32 = 12;
    static LOGS: [u32; 1 << EXACT_BITS] = {
        let (mut logs, mut n) = ([0; 1 << EXACT_BITS], 1);
        while n < logs.len() {
            // Each squaring of the mantissa gives the next bit of its logarithm.
            let (mut log, mut bit) = (n.ilog2(), 0);
            let mut mantissa = (n as u64) << (30 - log);
            while bit < LOG_BITS {
                mantissa = (mantissa * mantissa) >> 30;
                log = log << 1 | (mantissa >> 31) as u32;
                mantissa >>= log & 1;
                bit += 1;
            }
            logs[n] = log;
            n += 1;
        }
        logs
    };
    let log = LOGS.get(n as usize).copied().unwrap_or_else(|| {
        let shift = n.ilog2() + 2 - EXACT_BITS;
        let (index, rest) = ((n >> shift) as usize, n % (1 << shift));
        (shift << LOG_BITS) + LOGS[index] + (((LOGS[index + 1] - LOGS[index]) * rest) >> shift)
    });
    i64::from(n) * i64::from(log)
}
