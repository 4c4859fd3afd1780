//! The first draft of a table, from one pass that joins two symbols as soon as they have met often.
//!
//! Each new symbol changes the parse at once. Rivals for the same bytes therefore do not all get
//! in, as they do when many pairs are joined at a time: that made Chinese text a fifth larger.

use std::hint::select_unpredictable;

use super::book::{MAX_WIDE_LEN, WideSymbol};
use super::sample::Sample;

/// How often the threshold is revised during the pass.
const STAGES: usize = 64;
/// The meetings that make a symbol: at first, at least and at most.
const FIRST_THRESHOLD: u32 = 4;
const LEAST_THRESHOLD: u32 = 2;
const MOST_THRESHOLD: u32 = 255;
/// Slots that a child may take.
const PROBES: usize = 8;
/// Spreads keys over the top bits of a word.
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
            // The pace that would just fill the table.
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

/// A trie that grows, and counts of the pairs that it may grow by.
///
/// Its hash tables are its own, since what gets lost in one must be the same everywhere.
struct Seeder {
    /// The bytes of each node. The single bytes are first.
    prefixes: Vec<WideSymbol>,
    /// Each node's uses plus one, or zero if it is no symbol.
    uses: Vec<u32>,
    most_nodes: usize,
    /// In each slot a node and then its child, or zero.
    children: Vec<u32>,
    /// In each slot 24 bits of a pair's hash and then its count.
    pairs: Vec<u32>,
    threshold: u32,
    joined: usize,
}

impl Seeder {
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

    /// Counts a meeting, and forgets the pair if that makes the threshold.
    ///
    /// A pair has one slot to go to, and must first wear down the count of any rival there.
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
