//! Trains wide tables on the device, with the results of the CPU's trainer in gfsst-codec.
//!
//! Each launch takes one step for several parts, and spreads it over the whole card where it can.
//!
//! Training takes up to 36 MB of scratch a part, for up to 32 parts at once, and the encoder then reuses it.

mod layout;

use bytemuck::Zeroable;
use gfsst_core::Result;

pub use self::layout::WIDE_TABLE_LEN;
use self::layout::*;
use super::launch::fill;
use super::layout::{Draft, SLOT_LEN, SLOT_ROOM};
use crate::Stream;
use crate::call::Carver;
use crate::common::layout::{GROUP_THREADS, GROUP_WARPS, MAX_GROUP_THREADS};
use crate::driver::{Allocation, Kernel, Module, module};
use crate::strings::layout::MAX_WIDE_LEN;

static SEED: Module = module!("wide_seed");
static START_MERGING: Kernel<WideParams> = Kernel::new(&SEED, "start_merging");
static MERGE_TOKENS: Kernel<WideParams> = Kernel::new(&SEED, "merge_tokens");

static WEIGH: Module = module!("wide_weigh");
static COUNT_SYMBOLS: Kernel<WideParams> = Kernel::new(&WEIGH, "count_symbols");
static PRICE_CODES: Kernel<WideParams> = Kernel::new(&WEIGH, "price_codes");
static CHARGE_PAIRS: Kernel<WideParams> = Kernel::new(&WEIGH, "charge_pairs");
static WEIGH_CANDIDATES: Kernel<WideParams> = Kernel::new(&WEIGH, "weigh_candidates");

static DRAFT: Module = module!("wide_draft");
static PICK_SYMBOLS: Kernel<WideParams> = Kernel::new(&DRAFT, "pick_symbols");
static SORT_SYMBOLS: Kernel<WideParams> = Kernel::new(&DRAFT, "sort_symbols");
static SAVE_WIDE_TABLE: Kernel<WideParams> = Kernel::new(&DRAFT, "save_wide_table");

static TRIE: Module = module!("wide_trie");
static PLACE_LARGE_NODES: Kernel<WideParams> = Kernel::new(&TRIE, "place_large_nodes");
static PLACE_SMALL_NODES: Kernel<WideParams> = Kernel::new(&TRIE, "place_small_nodes");
static PLACE_OTHER_NODES: Kernel<WideParams> = Kernel::new(&TRIE, "place_other_nodes");
static WRITE_TRIE: Kernel<WideParams> = Kernel::new(&TRIE, "write_trie");

/// The most parts that are trained at once. That many fill a card, and it bounds the scratch.
const MOST_PARTS: usize = 32;
/// The slots of a sample for each thread block that weighs its candidates.
const WEIGHED_SLOTS: usize = 8;

/// The training of the parts of a column.
pub struct WideTraining {
    /// The address of their drafts, and how many there are.
    pub drafts: u64,
    pub parts: usize,
    /// No part has a greater `effort_len`.
    pub longest: usize,
    /// The address of [`WIDE_TABLE_LEN`] bytes for each part.
    pub tables: u64,
    pub seeds: [u64; 2],
}

impl WideTraining {
    /// Queues the training of each part whose stage asks for it, which leaves the table in its job.
    ///
    /// # Safety
    ///
    /// The drafts, their texts and the tables must be there until that has ended.
    pub unsafe fn queue(&self, stream: Stream, scratch: &mut Allocation) -> Result<()> {
        let carved = Carver::within(stream, scratch, |carver| self.carve(carver))?;
        for first in (0..self.parts).step_by(MOST_PARTS) {
            let params = WideParams {
                drafts: self.drafts + (first * size_of::<Draft>()) as u64,
                tables: self.tables + (first * WIDE_TABLE_LEN) as u64,
                ..carved
            };
            let parts = MOST_PARTS.min(self.parts - first);
            let mut steps = Steps { stream, params, parts, longest: self.longest };
            steps.seed()?;
            for (number, round) in EFFORT.rounds.iter().enumerate() {
                steps.weigh(round.shares, round.bonus as u32)?;
                steps.draft(number + 1 == EFFORT.rounds.len())?;
            }
        }
        Ok(())
    }

    fn carve(&self, carver: &mut Carver) -> WideParams {
        let parts = self.parts.min(MOST_PARTS);
        let seed_slots = slots_in(EFFORT.seed_shares, self.longest);
        let bucket_len = (seed_slots * SLOT_BUCKETS).next_power_of_two();
        let most_shares = EFFORT.rounds.iter().map(|round| round.shares).fold(0, usize::max);
        let entries = slots_in(most_shares.max(EFFORT.seed_shares), self.longest) * SLOT_ROOM;
        let cleared = WideParams {
            seeds: self.seeds,
            states: carver.take::<Training>(parts),
            buckets: carver.take::<[u32; MERGE_ROUNDS]>(parts * bucket_len),
            counted: carver.take::<Counted>(parts * entries),
            bucket_len: bucket_len as u32,
            ..Zeroable::zeroed()
        };
        // A token that is listed has two bytes, and a pair occurs twice.
        let first = WideParams {
            slots: carver.take::<MergedSlot>(seed_slots),
            listed: carver.take::<u32>(entries / 2),
            harms: carver.take::<i32>(entries),
            gains: carver.take::<u32>(MOST_SYMBOLS + entries / 2),
            picked: carver.take::<[u8; WIDE_SYMBOL_LEN]>(MOST_SYMBOLS),
            symbols: carver.take::<[u8; WIDE_SYMBOL_LEN]>(MOST_SYMBOLS),
            links: carver.take::<Link>(MOST_SYMBOLS),
            codes: carver.take::<u16>(MOST_SYMBOLS),
            bases: carver.take::<[u32; MAX_WIDE_LEN]>(MOST_SYMBOLS),
            room: carver.take::<TrieRoom>(1),
            ..cleared
        };
        let scratch_len = carver.take::<u8>(0) - first.slots;
        carver.take::<u8>((parts - 1) * scratch_len as usize);
        WideParams { scratch_len, ..first }
    }
}

/// The most slots in a sample of `shares` from a part of up to `len` bytes.
fn slots_in(shares: usize, len: usize) -> usize {
    EFFORT.sample_len(shares, len).div_ceil(SLOT_LEN)
}

/// Queues the steps for up to [`MOST_PARTS`] parts. Only [`WideTraining::queue`] makes one, and its
/// caller answers for the memory that they use.
struct Steps<'a> {
    stream: Stream<'a>,
    params: WideParams,
    parts: usize,
    longest: usize,
}

impl Steps<'_> {
    fn seed(&mut self) -> Result<()> {
        let slots = self.start_sample(EFFORT.seed_shares, self.params.states, SLOT_ROOM / 2)?;
        self.launch(&START_MERGING, slots, GROUP_THREADS)?;
        for round in 0..MERGE_ROUNDS {
            self.params.round = round as u32;
            self.launch(&MERGE_TOKENS, slots, GROUP_THREADS)?;
        }
        self.draft(false)
    }

    fn weigh(&mut self, shares: usize, bonus: u32) -> Result<()> {
        let slots = self.start_sample(shares, self.params.counted, SLOT_ROOM)?;
        self.params.bonus = bonus;
        self.launch(&COUNT_SYMBOLS, slots, GROUP_THREADS)?;
        self.launch(&PRICE_CODES, 1, MAX_GROUP_THREADS)?;
        let groups = slots.div_ceil(WEIGHED_SLOTS) + 2;
        self.launch(&CHARGE_PAIRS, groups, GROUP_THREADS)?;
        self.launch(&WEIGH_CANDIDATES, groups, GROUP_THREADS)
    }

    fn draft(&mut self, is_last: bool) -> Result<()> {
        self.params.is_last = is_last.into();
        self.launch(&PICK_SYMBOLS, 1, MAX_GROUP_THREADS)?;
        let groups =
            slots_in(self.params.shares as usize, self.longest).min(MOST_SYMBOLS / GROUP_WARPS);
        self.launch(&SORT_SYMBOLS, groups, GROUP_THREADS)?;
        if is_last {
            self.launch(&SAVE_WIDE_TABLE, 1, MAX_GROUP_THREADS)?;
        }
        let symbol_groups = groups.min(MOST_SYMBOLS.div_ceil(GROUP_THREADS));
        self.launch(&PLACE_LARGE_NODES, symbol_groups, GROUP_THREADS)?;
        self.launch(&PLACE_SMALL_NODES, symbol_groups, GROUP_THREADS)?;
        let node_groups = groups.min(MAX_WIDE_LEN * symbol_groups);
        self.launch(&PLACE_OTHER_NODES, node_groups, GROUP_THREADS)?;
        self.launch(&WRITE_TRIE, node_groups, GROUP_THREADS)
    }

    /// Starts on a sample of `shares`, whose slots each have fewer than `slot_keys` keys to count.
    /// Clears the scratch from `address` to the end of the counters, and returns the most slots.
    fn start_sample(&mut self, shares: usize, address: u64, slot_keys: usize) -> Result<usize> {
        let slots = slots_in(shares, self.longest);
        self.params.shares = shares as u32;
        self.params.counted_len = (slots * slot_keys) as u32;
        let counters_len = self.parts * slots * slot_keys * size_of::<Counted>();
        let len = (self.params.counted - address) as usize + counters_len;
        // SAFETY: that scratch was carved for the largest sample.
        unsafe { fill(self.stream, address, len, 0) }.map(|()| slots)
    }

    /// Launches that many `groups` for each part.
    fn launch(&self, kernel: &Kernel<WideParams>, groups: usize, threads: usize) -> Result<()> {
        let params = WideParams { groups: groups as u32, ..self.params };
        // SAFETY: the scratch was carved for these parts, and the rest is the promise made to `queue`.
        unsafe { self.stream.launch_groups(kernel, self.parts * groups, threads, &params) }
    }
}
