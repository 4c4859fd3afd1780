//! Turns the tokens of a pattern into an automaton over bytes.
//!
//! The pattern is first an NFA of up to 128 *positions*, so that a set of them is a `u128`. The subset
//! construction then makes a DFA of at most 64 states. Where that runs out of positions or states,
//! the DFA enters `UNSURE_STATE`, and a kernel matches the value against the pattern byte by byte.

use gfsst_codec::filter::continues_character;

use super::layout::{
    ANY_BYTES, END_OF_PATTERN, FAILED_STATE, FIRST_OPEN_STATE, MAX_STATES, ONE_CHARACTER,
    ONE_OF_CASES, PASSED_STATE, UNSURE_STATE,
};

const MAX_PATTERN_STATES: usize = u64::BITS as usize;

/// The automata of all patterns in a predicate. They share the final states, and number the others together.
pub struct Automata {
    /// The next state for each state and byte.
    pub steps: Vec<[u8; 256]>,
}

impl Automata {
    pub fn new() -> Self {
        Self { steps: (0..FIRST_OPEN_STATE).map(|state| [state as u8; 256]).collect() }
    }

    /// Adds the automaton of `tokens`, which run up to an `END_OF_PATTERN`. Returns its start, and a
    /// bit for each state from that on, which is set if a value that ends there matches.
    pub fn add(&mut self, tokens: &[u32]) -> (u32, u64) {
        let start = self.steps.len();
        let room = MAX_PATTERN_STATES.min(MAX_STATES - start);
        if room == 0 {
            return (UNSURE_STATE as u32, 0);
        }
        let nfa = Nfa::new(tokens);
        let (mut sets, mut passing) = (vec![1], 0);
        while let Some(&set) = sets.get(self.steps.len() - start) {
            passing |=
                u64::from(nfa.is_whole && set >> nfa.last == 1) << (self.steps.len() - start);
            let mut state_of = |set| {
                let set = nfa.pruned(set);
                nfa.final_state(set).unwrap_or_else(|| {
                    if sets.len() < room && !sets.contains(&set) {
                        sets.push(set);
                    }
                    let known = sets.iter().position(|&known| known == set);
                    known.map_or(UNSURE_STATE, |open| start + open)
                }) as u8
            };
            // All bytes that no edge names do one of two things.
            let others = [false, true].map(|continues| nfa.after_unnamed(set, continues));
            let other_states = others.map(&mut state_of);
            let kind = |byte: u8| usize::from(continues_character(&byte));
            let mut steps = std::array::from_fn(|byte| other_states[kind(byte as u8)]);
            let edges = || nfa.edges.iter().filter(|edge| set >> edge.from & 1 == 1);
            for &Edge { byte, .. } in edges() {
                let named = edges().filter(|edge| edge.byte == byte);
                steps[usize::from(byte)] =
                    state_of(named.fold(others[kind(byte)], |next, edge| next | 1 << edge.to));
            }
            self.steps.push(steps);
        }
        (start as u32, passing)
    }
}

/// A step from one position to another on one byte.
struct Edge {
    from: u8,
    to: u8,
    byte: u8,
}

/// The NFA of a pattern. A position follows each token, and others lie within characters of several bytes.
#[derive(Default)]
struct Nfa {
    edges: Vec<Edge>,
    /// The positions that a `%` follows, which stay active on any byte.
    looping: u128,
    /// The positions after a `_`. The first byte of a character leads to one from the position before,
    /// and it stays active on the character's other bytes.
    in_character: u128,
    last: u8,
    /// Whether the position `last` is the pattern's end. If not, the pattern has too many positions.
    is_whole: bool,
}

impl Nfa {
    fn new(mut tokens: &[u32]) -> Self {
        let mut this = Self::default();
        while let Some((token, rest)) = tokens.split_first() {
            tokens = rest;
            let characters = match *token as usize {
                END_OF_PATTERN => break,
                ANY_BYTES => {
                    this.looping |= 1 << this.last;
                    continue;
                }
                ONE_CHARACTER => &[][..],
                ..ONE_CHARACTER => std::slice::from_ref(token),
                cases => tokens.split_off(..cases - ONE_OF_CASES).unwrap_or_default(),
            };
            if !this.add_position(characters) {
                return this;
            }
        }
        Self { is_whole: true, ..this }
    }

    /// Adds the position after any of `characters`, or after any character at all if there are none.
    /// Returns whether there was room.
    fn add_position(&mut self, characters: &[u32]) -> bool {
        let inner_bytes = |character: &u32| (character.max(&1).ilog2() / 8) as u8;
        let (start, mut inner) = (self.last, self.last);
        let end = start + 1 + characters.iter().map(inner_bytes).sum::<u8>();
        if u32::from(end) >= u128::BITS {
            return false;
        }
        self.in_character |= u128::from(characters.is_empty()) << end;
        for character in characters {
            let mut from = start;
            for left in (0..=inner_bytes(character)).rev() {
                inner += u8::from(left > 0);
                let to = if left > 0 { inner } else { end };
                self.edges.push(Edge { from, to, byte: (character >> (8 * left)) as u8 });
                from = to;
            }
        }
        self.last = end;
        true
    }

    /// What becomes of `set` on a byte that no edge names, which `continues` a character or not.
    fn after_unnamed(&self, set: u128, continues: bool) -> u128 {
        set & self.looping | if continues { set } else { set << 1 } & self.in_character
    }

    /// Whatever matches from an earlier position also matches from the last looping one. Dropping the
    /// earlier ones keeps the number of states small.
    fn pruned(&self, set: u128) -> u128 {
        set & u128::MAX << (set & self.looping).checked_ilog2().unwrap_or(0)
    }

    /// The state for `set`, if no further byte can change it.
    fn final_state(&self, set: u128) -> Option<usize> {
        match set >> self.last {
            _ if set == 0 => Some(FAILED_STATE),
            1 if !self.is_whole => Some(UNSURE_STATE),
            1 if self.looping >> self.last == 1 => Some(PASSED_STATE),
            _ => None,
        }
    }
}
