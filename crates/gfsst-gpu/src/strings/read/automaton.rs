//! Turns a predicate into a pattern, and that into an automaton over bytes.
//!
//! The pattern is first a bit-parallel NFA. Its *position* `n` means that the first `n` bytes and
//! single characters of the pattern have matched, and a set of positions is a `u128`. The subset
//! construction then makes a DFA of at most 64 states. Where that runs out of positions or states,
//! the DFA enters `UNSURE_STATE`, and a kernel matches the value against the pattern byte by byte.

use gfsst_codec::filter::{Token, continues_character, like_tokens};
use gfsst_codec::memory::reserve;
use gfsst_core::{Error, Result};
use gfsst_strings::Predicate;

use super::layout::{
    ANY_BYTES, FAILED_STATE, FIRST_OPEN_STATE, ONE_CHARACTER, PASSED_STATE, UNSURE_STATE,
};

const MAX_STATES: usize = u64::BITS as usize;
const LAST_POSITION: u32 = u128::BITS - 1;

pub struct Pattern {
    pub tokens: Vec<u16>,
    pub is_negated: bool,
    /// The next state for each state and byte. The first open state is the start.
    pub steps: Vec<[u8; 256]>,
    /// A bit for each state, which is set if a value that ends in that state matches.
    pub passing: u64,
}

impl Pattern {
    /// Whether [`Self::new`] can make a pattern of `predicate`.
    pub fn exists_for(predicate: &Predicate) -> bool {
        Form::of(predicate).is_some()
    }

    pub fn new(predicate: Predicate) -> Result<Self> {
        let unsupported = || {
            let known = "Equal, NotEqual, StartsWith, EndsWith, Contains and Like";
            Error::Unsupported {
                what: format!("this predicate on the GPU, which tests only {known}"),
            }
        };
        let tokens = Form::of(&predicate).ok_or_else(unsupported)?.tokens()?;
        let (steps, passing) = Nfa::new(&tokens).to_dfa();
        Ok(Self { tokens, is_negated: matches!(predicate, Predicate::NotEqual(_)), steps, passing })
    }
}

/// A predicate in a form that has a pattern.
enum Form<'a> {
    /// Literal bytes, and whether any bytes may come before them and after them.
    Literal {
        open_start: bool,
        bytes: &'a [u8],
        open_end: bool,
    },
    Like(&'a str),
}

impl<'a> Form<'a> {
    /// `None` for a predicate that the kernels cannot test.
    fn of(predicate: &Predicate<'a>) -> Option<Self> {
        let literal = |open_start, bytes, open_end| Self::Literal { open_start, bytes, open_end };
        match *predicate {
            Predicate::Equal(value) | Predicate::NotEqual(value) => {
                Some(literal(false, value, false))
            }
            Predicate::StartsWith(prefix) => Some(literal(false, prefix, true)),
            Predicate::EndsWith(suffix) => Some(literal(true, suffix, false)),
            Predicate::Contains(needle) => Some(literal(true, needle, true)),
            Predicate::Like(pattern) => Some(Self::Like(pattern)),
            _ => None,
        }
    }

    fn tokens(self) -> Result<Vec<u16>> {
        let mut tokens = Vec::new();
        match self {
            Self::Literal { open_start, bytes, open_end } => {
                reserve(&mut tokens, bytes.len() + 2)?;
                tokens.extend(open_start.then_some(ANY_BYTES as u16));
                tokens.extend(bytes.iter().map(|&byte| u16::from(byte)));
                tokens.extend(open_end.then_some(ANY_BYTES as u16));
            }
            Self::Like(pattern) => {
                reserve(&mut tokens, pattern.len())?;
                tokens.extend(like_tokens(pattern).map(|token| match token {
                    Token::Byte(byte) => byte.into(),
                    Token::OneCharacter => ONE_CHARACTER as u16,
                    Token::AnyBytes => ANY_BYTES as u16,
                }));
            }
        }
        Ok(tokens)
    }
}

/// The NFA of a pattern: what each byte does to a set of positions.
struct Nfa {
    /// For each byte, the positions that it can reach from the position just before.
    entered: [u128; 256],
    /// The positions that a `%` follows, which stay active on any byte.
    looping: u128,
    /// The positions after a `_`, which stay active on the continuation bytes of its character.
    in_character: u128,
    last: u32,
    /// Whether the position `last` is the pattern's end. If not, the pattern has too many positions.
    is_whole: bool,
}

impl Nfa {
    fn new(tokens: &[u16]) -> Self {
        let mut this =
            Self { entered: [0; 256], looping: 0, in_character: 0, last: 0, is_whole: false };
        for &token in tokens {
            match usize::from(token) {
                ANY_BYTES => {
                    this.looping |= 1 << this.last;
                    continue;
                }
                _ if this.last == LAST_POSITION => return this,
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
        let staying = self.looping | if continues_character(&byte) { self.in_character } else { 0 };
        let set = set << 1 & self.entered[usize::from(byte)] | set & staying;
        // Whatever matches from an earlier position also matches from the last looping one. Dropping
        // the earlier ones keeps the number of states small.
        set & u128::MAX << (set & self.looping).checked_ilog2().unwrap_or(0)
    }

    /// The DFA state for `set`. `sets` has the set of each open state, and gains this one if it is
    /// new and there is room.
    fn state_of(&self, set: u128, sets: &mut Vec<u128>) -> usize {
        match set >> self.last {
            _ if set == 0 => return FAILED_STATE,
            1 if !self.is_whole => return UNSURE_STATE,
            1 if self.looping >> self.last == 1 => return PASSED_STATE,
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

    /// The subset construction. Returns the `steps` and the `passing` of a [`Pattern`].
    fn to_dfa(&self) -> (Vec<[u8; 256]>, u64) {
        let mut steps: Vec<_> = (0..FIRST_OPEN_STATE).map(|state| [state as u8; 256]).collect();
        let (mut sets, mut passing) = (vec![1], 1 << PASSED_STATE);
        while let Some(&set) = sets.get(steps.len() - FIRST_OPEN_STATE) {
            passing |= ((set >> self.last) as u64) << steps.len();
            // Neighbouring bytes mostly lead to the same set, so the last look-up is remembered.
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
