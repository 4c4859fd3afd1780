//! Compiles a predicate into a program that the kernels run on each value.
//!
//! A program is a list of [`Test`]s. Each names the test to go to if the value passes and the one if
//! it fails, always an earlier one in the list, until a verdict is reached. `AND`, `OR` and `NOT` are
//! only a matter of those labels, so a value is tested no further than is needed to decide it.
//! Null rows have no value, and all get the one verdict that the CPU works out for them.

use bytemuck::{Pod, Zeroable};
use gfsst_codec::filter::{Token, like_tokens};
use gfsst_codec::memory::{append, reserve, resize};
use gfsst_core::{Error, Result};
use gfsst_strings::Predicate;
use gfsst_strings::backend::cases_of;

use super::automaton::Automata;
use super::layout::{
    ANY_BYTES, END_OF_PATTERN, FAIL_LABEL, FIRST_TEST_LABEL, GREATER_TEST, LESS_TEST, LIST_TEST,
    ONE_CHARACTER, ONE_OF_CASES, PASS_LABEL, PATTERN_TEST, Program, Test, UNSURE_STATE,
};

/// A predicate in the form that is copied to the device.
pub struct CompiledPredicate {
    /// All but its address.
    pub program: Program,
    /// The steps of its automata, the operands of its tests, and then the tests.
    pub words: Vec<u64>,
}

/// Fails unless `predicate` is valid and the kernels can test it. Returns whether null rows pass it.
pub fn check(predicate: Predicate) -> Result<bool> {
    fn is_known(predicate: &Predicate) -> bool {
        use Predicate::*;
        match predicate {
            And(operands) | Or(operands) => operands.iter().all(is_known),
            Not(operand) => is_known(operand),
            Equal(_) | NotEqual(_) | Less(_) | LessOrEqual(_) | Greater(_) | GreaterOrEqual(_) => {
                true
            }
            In(_) | StartsWith(_) | EndsWith(_) | Contains(_) | Like(_) | ILike(_) | IsNull => true,
            _ => false,
        }
    }
    // This also limits the size and the depth of a predicate, which the recursions here rely on.
    let passes_nulls = match predicate {
        Predicate::And(_) | Predicate::Or(_) | Predicate::Not(_) | Predicate::IsNull => {
            predicate.on_null()? == Some(true)
        }
        _ => false,
    };
    is_known(&predicate).then_some(passes_nulls).ok_or_else(unsupported)
}

fn unsupported() -> Error {
    Error::Unsupported { what: "a regular expression on the GPU".into() }
}

impl CompiledPredicate {
    pub fn new(predicate: Predicate) -> Result<Self> {
        let passes_nulls = check(predicate)?;
        let mut compiler = Compiler::default();
        let entry = compiler.compile(predicate, PASS_LABEL, FAIL_LABEL)?;
        let Compiler { mut tests, operands } = compiler;

        // The tests that run first see the most values, so they get the states first.
        let mut automata = Automata::new();
        for test in tests.iter_mut().rev().filter(|test| test.kind == PATTERN_TEST as u32) {
            let tokens =
                bytemuck::cast_slice(&operands[test.operand as usize / size_of::<u64>()..]);
            (test.start_state, test.passing) = automata.add(tokens);
        }

        let mut words = Vec::new();
        append_words(&mut words, automata.steps.as_flattened())?;
        let operands_start = append_words(&mut words, &operands)?;
        tests.iter_mut().for_each(|test| test.operand += operands_start);
        let program = Program {
            tests: append_words(&mut words, &tests)?,
            first_test: entry
                .checked_sub(FIRST_TEST_LABEL)
                .map_or(Test::zeroed(), |test| tests[test]),
            entry: entry as u32,
            states: automata.steps.len() as u32,
            passes_nulls: passes_nulls.into(),
            ..Zeroable::zeroed()
        };
        Ok(Self { program, words })
    }
}

#[derive(Default)]
struct Compiler {
    /// Their operands count from the start of `operands`.
    tests: Vec<Test>,
    operands: Vec<u64>,
}

impl Compiler {
    /// Adds tests that go to the label `pass` if `predicate` holds of a value, and else to `fail`.
    /// Returns the label at which they start.
    fn compile(&mut self, predicate: Predicate, pass: usize, fail: usize) -> Result<usize> {
        let (holds, opposite) = ([pass, fail], [fail, pass]);
        match predicate {
            Predicate::Equal(value) => self.add_literal(false, value, false, holds),
            Predicate::NotEqual(value) => self.add_literal(false, value, false, opposite),
            Predicate::StartsWith(prefix) => self.add_literal(false, prefix, true, holds),
            Predicate::EndsWith(suffix) => self.add_literal(true, suffix, false, holds),
            Predicate::Contains(needle) => self.add_literal(true, needle, true, holds),
            Predicate::Like(pattern) => self.add_pattern(like_tokens(pattern).map(token_of), holds),
            Predicate::ILike(pattern) => {
                self.add_pattern(folded_tokens(pattern)?.into_iter(), holds)
            }
            Predicate::Less(value) => self.add(LESS_TEST, value, value.len(), holds),
            Predicate::GreaterOrEqual(value) => self.add(LESS_TEST, value, value.len(), opposite),
            Predicate::Greater(value) => self.add(GREATER_TEST, value, value.len(), holds),
            Predicate::LessOrEqual(value) => self.add(GREATER_TEST, value, value.len(), opposite),
            Predicate::In(values) => self.add_list(values, holds),
            Predicate::IsNull => Ok(fail),
            Predicate::And(operands) => {
                operands.iter().try_rfold(pass, |rest, &operand| self.compile(operand, rest, fail))
            }
            Predicate::Or(operands) => {
                operands.iter().try_rfold(fail, |rest, &operand| self.compile(operand, pass, rest))
            }
            Predicate::Not(&operand) => self.compile(operand, fail, pass),
            _ => Err(unsupported()),
        }
    }

    /// A test for `bytes`, with any others before or after them if that end is open.
    fn add_literal(
        &mut self,
        open_start: bool,
        bytes: &[u8],
        open_end: bool,
        next: [usize; 2],
    ) -> Result<usize> {
        let any = |is_open: bool| is_open.then_some(ANY_BYTES as u32).into_iter();
        self.add_pattern(
            any(open_start).chain(bytes.iter().map(|&byte| byte.into())).chain(any(open_end)),
            next,
        )
    }

    fn add_pattern(
        &mut self,
        mut tokens: impl Iterator<Item = u32>,
        next: [usize; 2],
    ) -> Result<usize> {
        let mut operand = Vec::new();
        tokens.try_for_each(|token| append(&mut operand, &[token]))?;
        append(&mut operand, &[END_OF_PATTERN as u32])?;
        self.add(PATTERN_TEST, &operand, 0, next)
    }

    /// Lays out `values` as the kernels' `is_listed` reads them.
    fn add_list(&mut self, values: &[&[u8]], next: [usize; 2]) -> Result<usize> {
        let mut sorted = Vec::new();
        append(&mut sorted, values)?;
        sorted.sort_unstable();
        sorted.dedup();
        let (mut list, mut offset) = (Vec::new(), (sorted.len() + 1) * size_of::<u64>());
        for len in [0].into_iter().chain(sorted.iter().map(|value| value.len())) {
            offset += len;
            append(&mut list, &(offset as u64).to_le_bytes())?;
        }
        sorted.iter().try_for_each(|value| append(&mut list, value))?;
        self.add(LIST_TEST, &list, sorted.len(), next)
    }

    fn add<T: Pod>(
        &mut self,
        kind: usize,
        operand: &[T],
        len: usize,
        [pass, fail]: [usize; 2],
    ) -> Result<usize> {
        let test = Test {
            operand: append_words(&mut self.operands, operand)?,
            len: len as u64,
            passing: 0,
            start_state: UNSURE_STATE as u32,
            kind: kind as u32,
            on_pass: pass as u32,
            on_fail: fail as u32,
        };
        append(&mut self.tests, &[test])?;
        Ok(FIRST_TEST_LABEL + self.tests.len() - 1)
    }
}

/// Appends `items`, padded to whole words, and returns the byte at which they start.
fn append_words<T: Pod>(words: &mut Vec<u64>, items: &[T]) -> Result<u64> {
    let (start, bytes) = (words.len(), bytemuck::cast_slice::<T, u8>(items));
    resize(words, start + bytes.len().div_ceil(size_of::<u64>()), 0)?;
    bytemuck::cast_slice_mut(&mut words[start..])[..bytes.len()].copy_from_slice(bytes);
    Ok((start * size_of::<u64>()) as u64)
}

fn token_of(token: Token) -> u32 {
    match token {
        Token::Byte(byte) => byte.into(),
        Token::OneCharacter => ONE_CHARACTER as u32,
        Token::AnyBytes => ANY_BYTES as u32,
    }
}

/// The tokens of an `ILIKE` pattern, in which each literal character stands for any of its cases.
fn folded_tokens(pattern: &str) -> Result<Vec<u32>> {
    let (mut tokens, mut pending) = (Vec::new(), Vec::new());
    for token in like_tokens(pattern) {
        let Token::Byte(byte) = token else {
            append(&mut tokens, &[token_of(token)])?;
            continue;
        };
        pending.push(byte);
        let Some(character) = str::from_utf8(&pending).ok().and_then(|text| text.chars().next())
        else {
            continue;
        };
        pending.clear();
        let cases = cases_of(character);
        reserve(&mut tokens, 1 + cases.len())?;
        tokens.push((ONE_OF_CASES + cases.len()) as u32);
        tokens.extend(cases.iter().map(|case| {
            case.encode_utf8(&mut [0; 4])
                .bytes()
                .fold(0, |packed, byte| packed << 8 | u32::from(byte))
        }));
    }
    Ok(tokens)
}
