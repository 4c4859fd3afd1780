//! Runs an expression's automaton over several rows at once.
//!
//! Each step of an automaton waits for the load of the one before. Steps in different rows do not wait
//! for each other, so eight *lanes* that step together take hardly longer than one.
//!
//! The steps are those of the `regex` crate's lazy DFA. Each is copied on first use to a table whose
//! look-ups need no checks.

use std::ops::Range;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::util::start;
use regex_syntax::hir::Hir;

const LANES: usize = 8;
/// The most bytes that a lane takes before it is asked whether its row is decided.
const STRIDE: usize = 64;

/// Where the steps from a state start in the table: 256 times its number.
type State = u16;
const STATE_LEN: usize = 256;
const TABLE_LEN: usize = State::MAX as usize + 1 + STATE_LEN;

/// The first states are never left. This one follows a step that has not been copied yet.
const UNKNOWN: State = 0;
const PASSED: State = 0x100;
const FAILED: State = 0x200;
/// The table is full, or the DFA cannot tell, as at a word boundary beyond ASCII.
const UNSURE: State = 0x300;
const FIRST_STATE: State = 0x400;

/// A table for each thread that uses the expression.
pub struct Automaton(Pool<Table, Box<dyn Fn() -> Table + Send + Sync>>);

impl Automaton {
    /// `None` if `expression` is too large.
    pub fn new(expression: &Hir) -> Option<Self> {
        let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(expression).ok()?;
        // Clearing a full cache would change the meaning of the states that the table has.
        let config = DFA::config().unicode_word_boundary(true).minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Self(Pool::new(Box::new(move || Table::new(dfa.clone())))))
    }

    /// Tells `verdict` of each of `rows`, in any order, whether it has a match, if that can be told.
    pub fn test<N: Copy + Default>(
        &self,
        bytes: &[u8],
        rows: impl Iterator<Item = (N, Range<usize>)>,
        mut verdict: impl FnMut(N, Range<usize>, Option<bool>),
    ) {
        let (table, mut rows) = (&mut *self.0.get(), rows.fuse());
        let mut taken: [(N, Range<usize>); LANES] = Default::default();
        let mut unread: [&[u8]; LANES] = [&[]; LANES];
        let mut states = [FAILED; LANES];
        // A bit for each lane that has a row, and for each that needs the next.
        let (mut busy, mut done) = (0u64, (1 << LANES) - 1);
        loop {
            for lane in gfsst_codec::bits::places(done) {
                if busy >> lane & 1 == 1 {
                    let (name, row) = taken[lane].clone();
                    verdict(name, row, table.verdict(states[lane]));
                }
                if let Some((name, row)) = rows.next() {
                    (unread[lane], states[lane]) = (&bytes[row.clone()], table.start);
                    taken[lane] = (name, row);
                    busy |= 1 << lane;
                } else {
                    busy &= !(1 << lane);
                }
            }
            if busy == 0 {
                return;
            }
            // When the rows run out, an idle lane follows a busy one, so that the steps need no test.
            for lane in gfsst_codec::bits::places(!busy & ((1 << LANES) - 1)) {
                (unread[lane], states[lane]) = (unread[busy.trailing_zeros() as usize], FAILED);
            }
            let len = unread.iter().fold(STRIDE, |len, bytes| len.min(bytes.len()));
            let next = table.step_together(states, &unread, len);
            done = 0;
            for lane in 0..LANES {
                let stepped;
                (stepped, unread[lane]) = unread[lane].split_at(len);
                states[lane] = match next[lane] {
                    UNKNOWN => table.learn(states[lane], stepped),
                    state => state,
                };
                done |= u64::from((states[lane] < FIRST_STATE) | unread[lane].is_empty()) << lane;
            }
            done &= busy;
        }
    }
}

struct Table {
    dfa: DFA,
    cache: Cache,
    /// The state that follows each state and byte, at their sum.
    steps: Box<[State; TABLE_LEN]>,
    /// The DFA's own name for each state from [`FIRST_STATE`] on.
    names: Vec<LazyStateID>,
    start: State,
}

impl Table {
    fn new(dfa: DFA) -> Self {
        let mut steps: Box<[State; TABLE_LEN]> = bytemuck::zeroed_box();
        for state in [PASSED, FAILED, UNSURE] {
            steps[state.into()..][..STATE_LEN].fill(state);
        }
        let mut cache = dfa.create_cache();
        let start = dfa.start_state(&mut cache, &start::Config::new()).ok();
        let mut table = Self { dfa, cache, steps, names: Vec::new(), start: UNSURE };
        table.start = table.state_of(start);
        table
    }

    /// The `states` after the first `len` bytes of each of `lanes`.
    #[inline(never)]
    fn step_together(
        &self,
        states: [State; LANES],
        lanes: &[&[u8]; LANES],
        len: usize,
    ) -> [State; LANES] {
        let (steps, mut states) = (&*self.steps, states.map(usize::from));
        let lanes: [&[u8]; LANES] = std::array::from_fn(|lane| &lanes[lane][..len]);
        for at in 0..len {
            for (state, bytes) in states.iter_mut().zip(lanes) {
                *state = steps[usize::from(*state as State) + usize::from(bytes[at])].into();
            }
        }
        states.map(|state| state as State)
    }

    /// The state after `bytes`. It copies the steps that the table lacks.
    #[cold]
    fn learn(&mut self, mut state: State, bytes: &[u8]) -> State {
        for &byte in bytes {
            let step = usize::from(state) + usize::from(byte);
            if self.steps[step] == UNKNOWN {
                let name = self.name_of(state);
                let next = self.dfa.next_state(&mut self.cache, name, byte).ok();
                self.steps[step] = self.state_of(next);
            }
            state = self.steps[step];
        }
        state
    }

    /// Whether a row that has ended in `state`, or been decided before its end, has a match.
    #[inline]
    fn verdict(&mut self, state: State) -> Option<bool> {
        match state {
            PASSED => Some(true),
            FAILED => Some(false),
            UNSURE => None,
            _ => {
                let name = self.name_of(state);
                let last = self.dfa.next_eoi_state(&mut self.cache, name).ok();
                last.filter(|last| !last.is_quit()).map(|last| last.is_match())
            }
        }
    }

    fn name_of(&self, state: State) -> LazyStateID {
        self.names[usize::from(state - FIRST_STATE) / STATE_LEN]
    }

    /// The state that the DFA calls `name`, which is added if it is new. `None` is the DFA's failure.
    fn state_of(&mut self, name: Option<LazyStateID>) -> State {
        let Some(name) = name.filter(|name| !name.is_quit()) else { return UNSURE };
        if name.is_match() || name.is_dead() {
            return if name.is_match() { PASSED } else { FAILED };
        }
        let number = self.names.iter().position(|&known| known == name).unwrap_or(self.names.len());
        let Ok(state) = (usize::from(FIRST_STATE) + number * STATE_LEN).try_into() else {
            return UNSURE;
        };
        if number == self.names.len() {
            self.names.push(name);
        }
        state
    }
}
