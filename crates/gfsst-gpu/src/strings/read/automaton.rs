//! Turns a predicate into a pattern, and that into an automaton over bytes.
//!
//! A state is a set of *places*: the numbers of the pattern's bytes and characters that may have matched.
//! Where that takes too many places or states, the automaton says that it is unsure, and a kernel then
//! matches the value against the pattern itself.

use gfsst_codec::filter::{Token, continues_character, like_tokens};
use gfsst_codec::memory::{append, reserve};
use gfsst_core::{Error, Result};
use gfsst_strings::Predicate;

use super::layout::{
    ANY_BYTES, FAILED_STATE, FIRST_OPEN_STATE, ONE_CHARACTER, PASSED_STATE, UNSURE_STATE,
};

const MAX_STATES: usize = u64::BITS as usize;
const LAST_PLACE: u32 = u128::BITS - 1;

pub struct Pattern {
    pub tokens: Vec<u16>,
    pub is_negated: bool,
    /// The next state for each state and byte. The first open state is the start.
    pub steps: Vec<[u8; 256]>,
    /// A bit for each state in which a value that matches can end.
    pub passing: u64,
}

impl Pattern {
    pub fn new(predicate: Predicate) -> Result<Self> {
        let tokens = tokens_of(predicate)?;
        let (steps, passing) = Places::new(&tokens).automaton();
        Ok(Self { tokens, is_negated: matches!(predicate, Predicate::NotEqual(_)), steps, passing })
    }
}

fn tokens_of(predicate: Predicate) -> Result<Vec<u16>> {
    const ANY: &[u16] = &[ANY_BYTES as u16];
    let mut tokens = Vec::new();
    let (before, literal, after) = match predicate {
        Predicate::Equal(value) | Predicate::NotEqual(value) => (&[][..], value, &[][..]),
        Predicate::StartsWith(prefix) => (&[][..], prefix, ANY),
        Predicate::EndsWith(suffix) => (ANY, suffix, &[][..]),
        Predicate::Contains(needle) => (ANY, needle, ANY),
        Predicate::Like(pattern) => {
            reserve(&mut tokens, pattern.len())?;
            tokens.extend(like_tokens(pattern).map(|token| match token {
                Token::Byte(byte) => byte.into(),
                Token::OneCharacter => ONE_CHARACTER as u16,
                Token::AnyBytes => ANY_BYTES as u16,
            }));
            return Ok(tokens);
        }
        _ => {
            let known = "Equal, NotEqual, StartsWith, EndsWith, Contains and Like";
            return Err(Error::InvalidArgument(format!("the GPU tests only {known}")));
        }
    };
    reserve(&mut tokens, literal.len() + 2)?;
    tokens.extend(before.iter().copied().chain(literal.iter().map(|&byte| byte.into())));
    append(&mut tokens, after).map(|()| tokens)
}

/// What each byte does to a set of places.
struct Places {
    /// For each byte, the places that it leads to from the one before.
    entered: [u128; 256],
    /// The places that any byte stays at, and those that the rest of a character does.
    open: u128,
    in_character: u128,
    last: u32,
    /// Whether the last place is the pattern's end.
    is_whole: bool,
}

impl Places {
    fn new(tokens: &[u16]) -> Self {
        let mut this =
            Self { entered: [0; 256], open: 0, in_character: 0, last: 0, is_whole: false };
        for &token in tokens {
            match usize::from(token) {
                ANY_BYTES => {
                    this.open |= 1 << this.last;
                    continue;
                }
                _ if this.last == LAST_PLACE => return this,
                ONE_CHARACTER => {
                    this.in_character |= 2 << this.last;
                    for byte in (0..=u8::MAX).filter(|byte| !continues_character(byte)) {
                        this.entered[usize::from(byte)] |= 2 << this.last;
                    }
                }
                byte => this.entered[byte] |= 2 << this.last,
            }
            this.last += 1;
        }
        Self { is_whole: true, ..this }
    }

    fn after(&self, set: u128, byte: u8) -> u128 {
        let staying = self.open | if continues_character(&byte) { self.in_character } else { 0 };
        let set = set << 1 & self.entered[usize::from(byte)] | set & staying;
        // An open place can do all that those before it can.
        set & u128::MAX << (set & self.open).checked_ilog2().unwrap_or(0)
    }

    /// The state of `set`, which joins the open ones in `sets` if it is new and there is room.
    fn state_of(&self, set: u128, sets: &mut Vec<u128>) -> usize {
        match set >> self.last {
            _ if set == 0 => return FAILED_STATE,
            1 if !self.is_whole => return UNSURE_STATE,
            1 if self.open >> self.last == 1 => return PASSED_STATE,
            _ => {}
        }
        match sets.iter().position(|&known| known == set) {
            Some(open) => FIRST_OPEN_STATE + open,
            None if FIRST_OPEN_STATE + sets.len() == MAX_STATES => UNSURE_STATE,
            None => {
                sets.push(set);
                FIRST_OPEN_STATE + sets.len() - 1
            }
        }
    }

    fn automaton(&self) -> (Vec<[u8; 256]>, u64) {
        let mut steps: Vec<_> = (0..FIRST_OPEN_STATE).map(|state| [state as u8; 256]).collect();
        let (mut sets, mut passing) = (vec![1], 1 << PASSED_STATE);
        while let Some(&set) = sets.get(steps.len() - FIRST_OPEN_STATE) {
            passing |= ((set >> self.last) as u64) << steps.len();
            // Most bytes lead where the one before does.
            let mut latest = (0, FAILED_STATE);
            steps.push(std::array::from_fn(|byte| {
                let next = self.after(set, byte as u8);
                if next != latest.0 {
                    latest = (next, self.state_of(next, &mut sets));
                }
                latest.1 as u8
            }));
        }
        (steps, passing)
    }
}
