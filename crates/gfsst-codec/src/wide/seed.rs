//! Makes the first draft of a wide table in one pass, which joins two symbols into a new one as
//! soon as they have been neighbours often enough.
//!
//! Each new symbol changes the parse at once, so of several symbols that would cover the same bytes
//! only the first gets in. Joining many pairs at a time lets them all in, which made Chinese text a
//! fifth larger.

use std::hint::select_unpredictable;

use super::book::{MAX_WIDE_LEN, WideSymbol};
use super::sample::Sample;

/// How often the threshold is revised during the pass.
const STAGES: usize = 64;
/// How often two symbols must be neighbours before they are joined: the initial value, and its
/// limits.
const FIRST_THRESHOLD: u32 = 4;
const LEAST_THRESHOLD: u32 = 2;
const MOST_THRESHOLD: u32 = 255;
/// How many slots of the hash table are tried for a child of a trie node.
const PROBES: usize = 8;
/// The multiplier of both hashes, which use the top bits of the product.
const MULTIPLIER: u32 = 0x9E37_79B1;

/// Every single byte and up to about `most` longer symbols, with their uses in `sample`.
pub fn seed(sample: &Sample, most: usize) -> impl Iterator<Item = (WideSymbol, u32)> + use<> {
    let len = sample.bytes.len();
    // The numbers of nodes must fit 16 bits.
    let most_nodes = 256 + (4 * most).min(len / 2).min(usize::from(u16::MAX) - 512);
    let mut seeder = Seeder {
        prefixes: (0..=u8::MAX).map(WideSymbol::from_byte).collect(),
        uses: vec![1; 256],
        most_nodes,
        children: vec![0; (2 * most_nodes).next_power_of_two()],
        pairs: vec![0; (len / 2).clamp(256, 16 * most).next_power_of_two()],
        threshold: FIRST_THRESHOLD,
        joined: 0,
    };
    let (mut stage, mut joined_before) = (1, 0);
    for piece in sample.bounds.windows(2) {
        seeder.learn(&sample.bytes[piece[0]..piece[1]]);
        if piece[1] * STAGES > stage * len {
            // The new symbols per stage that would fill the table just as the sample ends. The
            // threshold is steered towards that rate.
            let wanted = most.saturating_sub(joined_before) / (STAGES + 1 - stage);
            let (pace, step) = (seeder.joined - joined_before, 1 + seeder.threshold / 8);
            if pace > wanted + wanted / 4 {
                seeder.threshold = MOST_THRESHOLD.min(seeder.threshold + step);
            } else if pace < wanted - wanted / 4 {
                seeder.threshold = LEAST_THRESHOLD.max(seeder.threshold - step);
            }
            (stage, joined_before) = (stage + 1, seeder.joined);
        }
    }
    let nodes = seeder.prefixes.into_iter().zip(seeder.uses);
    nodes.filter_map(|(symbol, uses)| Some((symbol, uses.checked_sub(1)?)))
}

/// A growing trie of symbols, and counts of the pairs that may become symbols.
///
/// The hash tables have a fixed size and drop entries when they are crowded. They are written out
/// here because which entries get dropped must be the same on every platform.
struct Seeder {
    /// The bytes of each node. The single bytes are first.
    prefixes: Vec<WideSymbol>,
    /// Each node's uses plus one, or zero if it is no symbol.
    uses: Vec<u32>,
    most_nodes: usize,
    /// A hash table of the trie's edges. A slot has the parent in its high half and the child in
    /// its low half, or is zero.
    children: Vec<u32>,
    /// A hash table of pairs. A slot has 24 bits of the pair's hash above an 8-bit count.
    pairs: Vec<u32>,
    threshold: u32,
    joined: usize,
}

impl Seeder {
    /// Parses `piece` greedily, counts its symbols and pairs, and joins each pair that reaches the
    /// threshold.
    fn learn(&mut self, mut piece: &[u8]) {
        let (mut last, mut last_len) = (0, 0);
        while let Some((&first, rest)) = piece.split_first() {
            let (mut node, mut found, mut len) = (u32::from(first), u32::from(first), 1);
            for (&byte, depth) in rest.iter().zip(2..) {
                node = self.slot_of(node, byte).map_or(0, |at| self.children[at] & 0xFFFF);
                if node == 0 {
                    break;
                }
                let is_symbol = self.uses[node as usize] > 0;
                (found, len) = select_unpredictable(is_symbol, (node, depth), (found, len));
            }
            self.uses[found as usize] += 1;
            let text;
            (text, piece) = piece.split_at(len);
            if last_len > 0
                && self.count_pair(last, found)
                && last_len + len <= MAX_WIDE_LEN
                && self.uses.len() < self.most_nodes
                && let Some(joined) = self.join(last, text)
            {
                (found, len) = (joined, last_len + len);
            }
            (last, last_len) = (found, len);
        }
    }

    /// The slot for the child of `node` under `byte`: its own or a free one, if there is either.
    ///
    /// Steps are multiples of 256, so no other child of the same node can be on the way.
    #[inline]
    fn slot_of(&self, node: u32, byte: u8) -> Option<usize> {
        let home = (node.wrapping_mul(MULTIPLIER) >> 15) as usize + usize::from(byte);
        let mut slots = (0..PROBES).map(|probe| (home + 256 * probe) & (self.children.len() - 1));
        slots.find(|&at| self.children[at] >> 16 == node || self.children[at] == 0)
    }

    /// Counts one occurrence of a pair. Returns whether it has reached the threshold, and then
    /// clears its slot.
    ///
    /// A pair has only one possible slot. If another pair is there, that pair's count falls by one,
    /// and the slot changes hands when it reaches zero. So frequent pairs keep their slots.
    #[inline]
    fn count_pair(&mut self, first: u32, second: u32) -> bool {
        let hash = (first << 16 | second).wrapping_mul(MULTIPLIER);
        let at = ((u64::from(hash) * self.pairs.len() as u64) >> 32) as usize;
        let (old, fresh) = (self.pairs[at], hash << 8);
        let contested = select_unpredictable(old & 0xFF > 1, old.wrapping_sub(1), fresh + 1);
        let new = select_unpredictable(old & !0xFF == fresh, old.wrapping_add(1), contested);
        let is_reached =
            new.wrapping_sub(fresh + self.threshold) <= MOST_THRESHOLD - self.threshold;
        self.pairs[at] = select_unpredictable(is_reached, 0, new);
        is_reached
    }

    /// Makes a symbol of `node` and then `text`, and returns its node, if there is room.
    fn join(&mut self, mut node: u32, text: &[u8]) -> Option<u32> {
        for &byte in text {
            let at = self.slot_of(node, byte)?;
            if self.children[at] == 0 {
                self.children[at] = node << 16 | self.uses.len() as u32;
                self.prefixes.push(self.prefixes[node as usize].join(WideSymbol::from_byte(byte)));
                self.uses.push(0);
            }
            node = self.children[at] & 0xFFFF;
        }
        self.uses[node as usize] += 1;
        self.joined += 1;
        Some(node)
    }
}
