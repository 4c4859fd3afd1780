//! Cuts a window into segments where its byte frequencies change, so that each can have its own
//! table.
//!
//! The window is divided into *pieces*, and a few short *probes* of each give its byte histogram.
//! Two neighbours are merged if they are more alike than either is to its other neighbour. That
//! repeats until every further merge would cost more than another table does, and the edges that
//! remain are the cuts. Pieces that are clearly alike are first merged within fixed *clusters*,
//! which a GPU handles in parallel.
//!
//! Uniform data is not cut. Nor is a change that leaves byte frequencies as they were, such as one
//! English vocabulary following another. A smaller segment size helps there.

use std::ops::Range;

use bytemuck::Zeroable;

use super::effort::Effort;
use super::entropy::{LOG_BITS, entropy};
use super::sample::chunk_within;
use super::scratch;
use crate::Level;
use crate::geometry::{BLOCK_LEN, MIN_CUT_LEN};

/// Bytes in a probe. Many short probes represent a piece better than a few long ones.
pub const PROBE_LEN: usize = 64;
/// The most pieces that a window starts as. Longer windows get longer pieces.
pub const MAX_PIECES: usize = 512;
/// Pieces in a cluster.
pub const CLUSTER_PIECES: usize = 32;

/// The length of the pieces of a window of `len` bytes, of which its cuts are multiples.
pub fn piece_len(len: usize) -> usize {
    len.div_ceil(MAX_PIECES).max(1).next_multiple_of(BLOCK_LEN)
}

/// Whether a window of `len` bytes could be cut, and so is probed.
pub fn may_cut(len: usize, level: Level) -> bool {
    Effort::of(level).probes_per_piece > 0 && len >= 2 * MIN_CUT_LEN
}

/// How many pieces a window of `len` bytes has. Bytes left over belong to the last.
fn piece_count(len: usize, level: Level) -> usize {
    if may_cut(len, level) { len / piece_len(len) } else { 0 }
}

/// The parts of a window of `len` bytes which, joined in this order, are its probes.
///
/// They are under 1% of it, and there are none if the window is never cut.
pub fn probe_ranges(len: usize, level: Level) -> impl Iterator<Item = Range<usize>> {
    let (piece_len, per_piece) = (piece_len(len), Effort::of(level).probes_per_piece);
    let stride = piece_len / per_piece.max(1);
    (0..piece_count(len, level) * per_piece).map(move |probe| {
        let start = probe / per_piece * piece_len + probe % per_piece * stride;
        chunk_within(start..start + stride, PROBE_LEN)
    })
}

/// Consecutive pieces that have been merged. A run is stored at the index of its first piece.
#[derive(Clone, Copy, Zeroable)]
struct Run {
    counts: [u32; 256],
    pieces: usize,
    /// The size of the run's probes under an ideal code for their own byte frequencies.
    entropy: i64,
    /// The entropy of this run and the next one together, cached. It is valid while `joint_pieces`
    /// equals the number of pieces in the two.
    joint_entropy: i64,
    joint_pieces: usize,
}

/// When two neighbouring runs may merge. Either condition is enough.
#[derive(Clone, Copy)]
struct MergeRule {
    /// They merge if keeping them apart saves fewer bits than this.
    least_saving: usize,
    /// They merge if either has fewer pieces than this.
    least_pieces: usize,
}

/// The rank of a merge that the rule does not allow.
const NEVER: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Cutter {
    runs: Vec<Run>,
    /// The start of each run, and the rank of merging it with the next.
    merges: Vec<(usize, u64)>,
}

impl Cutter {
    pub fn cut(&mut self, probes: &[u8], len: usize, level: Level, ends: &mut Vec<usize>) {
        let (effort, pieces, piece_len) =
            (Effort::of(level), piece_count(len, level), piece_len(len));
        let runs = scratch(&mut self.runs, pieces);
        // Histograms get a bin only for byte values that occur, which makes text several times as
        // fast.
        let (mut bin_of, mut bins) = ([0; 256], 0);
        probes.iter().for_each(|&byte| bin_of[usize::from(byte)] = 1);
        for bin in bin_of.iter_mut().filter(|bin| **bin == 1) {
            *bin = bins as u8;
            bins += 1;
        }
        let piece_probes = probes.chunks((effort.probes_per_piece * PROBE_LEN).max(1));
        for (run, probes) in runs.iter_mut().zip(piece_probes) {
            run.counts[..bins].fill(0);
            probes.iter().for_each(|&b| run.counts[usize::from(bin_of[usize::from(b)])] += 1);
            run.entropy = entropy(run.counts[..bins].iter().copied());
            (run.pieces, run.joint_pieces) = (1, 0);
        }

        self.merges.reserve(pieces);
        let least_saving = effort.least_cut_saving;
        for cluster in runs.chunks_mut(CLUSTER_PIECES) {
            let rule = MergeRule { least_saving: least_saving / 2, least_pieces: 0 };
            merge_runs(cluster, bins, rule, &mut self.merges);
        }
        let rule = MergeRule { least_saving, least_pieces: MIN_CUT_LEN.div_ceil(piece_len) };
        merge_runs(runs, bins, rule, &mut self.merges);
        ends.extend(self.merges.iter().skip(1).map(|(start, _)| start * piece_len));
        ends.push(len);
        self.merges.clear();
    }
}

/// Merges for as long as `rule` allows, and leaves the runs that remain in `merges`.
fn merge_runs(runs: &mut [Run], bins: usize, rule: MergeRule, merges: &mut Vec<(usize, u64)>) {
    loop {
        merges.clear();
        let mut start = 0;
        while start < runs.len() {
            merges.push((start, rank(runs, start, bins, rule)));
            start += runs[start].pieces;
        }
        if merges.iter().all(|&(_, rank)| rank == NEVER) {
            return;
        }
        let rank_at = |index: usize| merges.get(index).map_or(NEVER, |&(_, rank)| rank);
        for (index, &(start, rank)) in merges.iter().enumerate() {
            if rank < rank_at(index.wrapping_sub(1)).min(rank_at(index + 1)) {
                let (before, after) = runs.split_at_mut(merges[index + 1].0);
                let (left, right) = (&mut before[start], &after[0]);
                left.counts[..bins].iter_mut().zip(&right.counts).for_each(|(a, b)| *a += b);
                (left.pieces, left.entropy) = (left.joint_pieces, left.joint_entropy);
            }
        }
    }
}

/// The rank of merging the run at `start` with the next. Cheaper is lower, and no two are equal.
fn rank(runs: &mut [Run], start: usize, bins: usize, rule: MergeRule) -> u64 {
    let (before, after) = runs.split_at_mut(start + runs[start].pieces);
    let (left, Some(right)) = (&mut before[start], after.first()) else { return NEVER };
    if left.joint_pieces != left.pieces + right.pieces {
        left.joint_pieces = left.pieces + right.pieces;
        let sums = left.counts[..bins].iter().zip(&right.counts).map(|(a, b)| a + b);
        left.joint_entropy = entropy(sums);
    }
    let sixteenths = (left.joint_entropy - left.entropy - right.entropy).max(0) >> (LOG_BITS - 4);
    let is_short = left.pieces.min(right.pieces) < rule.least_pieces;
    if sixteenths >= 16 * rule.least_saving as i64 && !is_short {
        return NEVER;
    }
    // Ties are broken by the bit-reversed position. Along a stretch of equal costs every second
    // merge is then a local minimum, so they happen in the same pass.
    (sixteenths as u64) << 32 | u64::from((start as u32).reverse_bits())
}
