//! The worth of the draft's symbols, and the last step of a round: choosing which symbols and
//! challengers form the next draft.

use super::candidates::Challenger;
use super::draft::{Draft, Entry, Id};
use super::sample::RoundText;
use super::slot::SLOT_BITS;
use crate::codebook::MAX_SYMBOLS;

/// Worths are capped at this for ranking. No text has 255 symbols worth as much, so the cap never
/// decides which stay.
pub const MAX_RANKED_WORTH: usize = 4095;

/// The worth of each symbol of a draft on one round's text.
pub(super) struct Standing<'a> {
    pub draft: &'a Draft,
    pub text: RoundText<'a>,
    worths: [i32; 256],
    /// The worth that a challenger must beat, even for an empty slot.
    pub bar: i32,
}

impl<'a> Standing<'a> {
    #[inline(always)]
    pub fn new(
        draft: &'a Draft,
        text: RoundText<'a>,
        savings: &[i32; 256],
        bar_rank: usize,
    ) -> Self {
        let mut worths = [0; 256];
        for id in draft.ids() {
            worths[id] = savings[id] - text.price(draft.step(id as Id).len.into());
        }
        // A draft for short input usually has unused codes or worthless symbols. Then the bar is
        // zero, and no selection is needed.
        let worthless = worths[1..].iter().map(|&worth| u32::from(worth <= 0)).sum::<u32>();
        let bar = if worthless as usize > bar_rank {
            0
        } else {
            *worths.map(ranked)[1..].select_nth_unstable(bar_rank).1
        };
        Self { draft, text, worths, bar: bar as i32 }
    }

    /// The worth that is lost by putting a new symbol in `slot`: that of its holder, or that of the
    /// weak symbol which must leave a full table, whichever is more.
    #[inline(always)]
    pub fn loss(&self, slot: usize) -> i32 {
        self.worths[usize::from(self.draft.holder(slot))].max(self.bar)
    }

    /// What `challenger` is worth if it saves `saving`.
    #[inline(always)]
    pub fn worth(&self, challenger: &Challenger, saving: i32) -> i32 {
        // Challengers are picked for doing well on the sample, so their savings are overestimated
        // on average.
        let error = (2 * self.loss(challenger.slot) + 1).ilog2() as i32;
        saving - self.text.price(challenger.symbol.len()) - self.text.doubt(error)
    }

    /// Lists the symbols of the next draft: `winners` replace the holders of their slots, and the
    /// 255 of greatest worth stay.
    ///
    /// `room` has an entry for each slot, and one more.
    #[inline(always)]
    pub fn elect<'e>(&self, winners: &[Challenger], room: &'e mut [Entry]) -> &'e [Entry] {
        let mut worths = self.worths;
        for (winner, entry) in winners.iter().zip(&mut *room) {
            worths[usize::from(self.draft.holder(winner.slot))] = -1;
            let key = ranked(winner.worth) << SLOT_BITS | winner.slot as u32;
            *entry = Entry { word: winner.symbol.word(), key, len: winner.symbol.len() as u8 };
        }
        let mut count = winners.len();
        for id in self.draft.ids() {
            room[count] = self.draft.entry(id, ranked(worths[id]));
            count += usize::from(worths[id] >= 0);
        }
        if count > MAX_SYMBOLS {
            room[..count].select_nth_unstable_by_key(MAX_SYMBOLS, |entry| !entry.key);
        }
        &room[..count.min(MAX_SYMBOLS)]
    }
}

#[inline(always)]
fn ranked(worth: i32) -> u32 {
    worth.clamp(0, MAX_RANKED_WORTH as i32) as u32
}
