//! What the symbols of a draft are worth, and which of them and of their challengers stay.

use super::candidates::Challenger;
use super::draft::Draft;
use super::sample::Text;
use super::slot::{SLOT_BITS, SLOTS, slot_of};
use crate::codebook::{MAX_SYMBOLS, Symbol};

/// Greater worths count as this in a ranking. No text has 255 symbols that are worth as much.
pub const MAX_RANKED_WORTH: usize = 4095;

/// What the symbols of a draft save on a text, less their price.
pub(super) struct Standing<'a> {
    pub draft: &'a Draft,
    pub text: Text<'a>,
    worths: [i32; 256],
    /// The worth that a challenger must beat, even for an empty slot.
    pub bar: i32,
}

impl<'a> Standing<'a> {
    pub fn new(draft: &'a Draft, text: Text<'a>, savings: &[i32; 256], bar_rank: usize) -> Self {
        let mut worths = [0; 256];
        for (id, symbol) in draft.symbols() {
            worths[usize::from(id)] = savings[usize::from(id)] - text.price(symbol.len());
        }
        let bar = *worths.map(ranked)[1..].select_nth_unstable(bar_rank).1;
        Self { draft, text, worths, bar: bar as i32 }
    }

    /// What making room in `slot` is expected to cost.
    #[inline(always)]
    pub fn loss(&self, slot: usize) -> i32 {
        self.worths[usize::from(self.draft.holder(slot))].max(self.bar)
    }

    /// What `challenger` is worth if it saves `saving`.
    pub fn worth(&self, challenger: &Challenger, saving: i32) -> i32 {
        // The best candidates are partly those that the sample happens to flatter.
        let error = (2 * self.loss(challenger.slot) + 1).ilog2() as i32;
        saving - self.text.price(challenger.symbol.len()) - self.text.doubt(error)
    }

    /// Lists the worthiest of the draft's symbols and of `winners`, which take their slots.
    pub fn elect(&self, winners: &[Challenger], elected: &mut Vec<(u32, Symbol)>) {
        let entry = |worth, slot: usize, symbol| (ranked(worth) << SLOT_BITS | slot as u32, symbol);
        let mut stays = self.worths.map(|worth| worth >= 0);
        elected.clear();
        elected.reserve(SLOTS);
        for winner in winners {
            stays[usize::from(self.draft.holder(winner.slot))] = false;
            elected.push(entry(winner.worth, winner.slot, winner.symbol));
        }
        let staying = self.draft.symbols().filter(|&(id, _)| stays[usize::from(id)]);
        elected.extend(staying.map(|(id, s)| entry(self.worths[usize::from(id)], slot_of(s), s)));
        if elected.len() > MAX_SYMBOLS {
            elected.select_nth_unstable_by_key(MAX_SYMBOLS, |&(key, _)| !key);
            elected.truncate(MAX_SYMBOLS);
        }
    }
}

fn ranked(worth: i32) -> u32 {
    worth.clamp(0, MAX_RANKED_WORTH as i32) as u32
}
