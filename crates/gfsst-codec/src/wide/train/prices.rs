//! What a symbol saves and what it costs. Both the trainer and its plain twin use these sums.

use std::cmp::Reverse;

use super::draft::Candidate;
use crate::wide::book::{WideSymbol, pages_for};

/// Gains, costs and counts of uses are fixed-point numbers, multiplied by this.
pub const SCALE: i64 = 256;
/// Gains are capped at this, so that they fit 32 bits and stay below that of a single byte.
pub const MOST_GAIN: u32 = u32::MAX - 1;

/// The costs of codes and symbols under a draft, in bytes of the sample's codes times [`SCALE`].
pub struct Prices {
    /// The cost of taking a short code: another symbol must give one up, and each of its uses takes
    /// a byte more. That is estimated by the uses of the most used symbol that has a long code.
    short_code: i64,
    bonus: i64,
    /// The cost of one byte of the stored table, scaled to the sample's fraction of the whole text.
    table_byte: i64,
}

impl Prices {
    /// The prices under `symbols`, whose counts are from a sample of `sample_len` out of `total_len`.
    pub fn new(symbols: &[Candidate], bonus: i64, sample_len: usize, total_len: usize) -> Self {
        let mut counts: Vec<u32> = symbols.iter().map(|kept| kept.count).collect();
        let short_codes = 256 - pages_for(symbols.len() - 256);
        let next = counts.select_nth_unstable_by_key(short_codes, |&count| Reverse(count));
        let table_byte = SCALE * sample_len as i64 / total_len.max(1) as i64;
        Self { short_code: SCALE * i64::from(*next.1), bonus, table_byte }
    }

    /// The cost of a symbol's `uses`: either two bytes each, or one byte each plus the cost of
    /// taking a short code, whichever is less.
    fn code_cost(&self, uses: i64) -> i64 {
        uses + uses.min(self.short_code) + ((uses * self.bonus) >> SCALE.ilog2())
    }

    /// How much the cost of a symbol that has `count` changes with `more` uses, which may be negative.
    fn cost_change(&self, count: u32, more: i64) -> i64 {
        let uses = SCALE * i64::from(count);
        self.code_cost((uses + more).max(0)) - self.code_cost(uses)
    }

    /// The cost of having `symbol` in the table: its stored bytes, and 1/256 of a short code, since
    /// each page of 256 long codes displaces one.
    fn table_cost(&self, symbol: WideSymbol) -> i64 {
        ((self.table_byte * (10 + symbol.len() as i64)) >> 2) + (self.short_code >> 8)
    }

    /// `symbol` with its gain over writing its `count` uses with shorter symbols, or `None` if it
    /// gains nothing. `spelling` has the count of each of those shorter symbols.
    #[inline]
    pub fn weigh_symbol(
        &self,
        symbol: WideSymbol,
        count: u32,
        spelling: impl Iterator<Item = u32>,
    ) -> Option<Candidate> {
        if count == 0 {
            return None;
        }
        let (uses, table_cost) = (SCALE * i64::from(count), self.table_cost(symbol));
        let spelled: i64 = spelling.map(|part| self.cost_change(part, uses)).sum();
        let mut gain = spelled - self.code_cost(uses) - table_cost;
        // If symbols are about equally frequent, as in hexadecimal, each holder of a short code
        // seems to gain nothing, because the next in line would use that code as well. This floor
        // keeps them from all being dropped in one round.
        if uses >= self.short_code && uses > table_cost {
            gain = gain.max(uses / 4);
        }
        candidate(symbol, count, gain)
    }

    /// The bytes that are lost if a symbol is joined with a *prefix* of one that follows it `count`
    /// times. The greedy parse would take the joined symbol there too, and cut the follower in two,
    /// as "the re" would cut "the " "request ".
    ///
    /// `counts` are those of the first symbol, the follower and the prefix. The joined symbol is
    /// taken to have a long code, and the rest of the follower a code as long as the prefix's.
    #[inline]
    pub fn harm(&self, count: u32, counts: [u32; 3]) -> i64 {
        let code_len = |count| 1 + i64::from(SCALE * i64::from(count) < self.short_code);
        let [first, follower, prefix] = counts.map(code_len);
        i64::from(count) * (2 + prefix - first - follower)
    }

    /// The symbol that two `parts` would make, if it saves more on their `count` meetings than it
    /// costs, with its [`harm`](Self::harm) elsewhere.
    #[inline]
    pub fn weigh_pair(&self, parts: [&Candidate; 2], count: u32, harm: i64) -> Option<Candidate> {
        // A pair that is frequent in a sample was partly lucky, so up to one and a half uses are
        // discounted: more if the sample is a small part of the text.
        let uses = SCALE * i64::from(count) - (SCALE - self.table_byte) * 3 / 2;
        let saved: i64 = parts.iter().map(|part| -self.cost_change(part.count, -uses)).sum();
        let symbol = parts[0].symbol.join(parts[1].symbol);
        let gain = saved - SCALE * harm - self.code_cost(uses) - self.table_cost(symbol);
        // Pairs overlap, and so share their savings. That makes them rank below proven symbols.
        candidate(symbol, count, gain - (gain >> 2))
    }
}

fn candidate(symbol: WideSymbol, count: u32, gain: i64) -> Option<Candidate> {
    (gain > 0).then(|| Candidate { symbol, count, gain: gain.min(MOST_GAIN.into()) as u32 })
}
