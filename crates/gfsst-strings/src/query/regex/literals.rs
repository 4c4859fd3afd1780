//! Finds literals that every match of an expression holds, since a search for those is far quicker.

use std::cmp::Reverse;
use std::ops::Range;

use regex_automata::MatchKind;
use regex_automata::util::prefilter::Prefilter;
use regex_syntax::hir::literal::{Extractor, Literal, Seq};
use regex_syntax::hir::{Hir, HirKind};

/// The most literals that a vector search takes at once.
const MAX_LITERALS: usize = 64;
/// A class with more members is too common to be worth spelling out. A letter has up to four cases.
const MAX_CLASS_LEN: usize = 4;
/// Literals of this length are taken to be rare.
const SELECTIVE_LEN: usize = 3;
/// How many pieces of a concatenation are tried as the start of the literals, and how many they span.
const MAX_PIECES: usize = 32;
/// Literals are not sought in expressions that are nested deeper, so that the time stays linear.
const MAX_DEPTH: usize = 6;

/// A search for a few literals, of which every match holds one.
pub struct Required {
    search: Prefilter,
    is_enough: bool,
    is_selective: bool,
}

impl Required {
    /// `None` if no such literals are seen, or none that a quick search finds.
    pub fn of(expression: &Hir) -> Option<Self> {
        let whole = prefixes(expression);
        // Literals are extracted as if every anchor and word boundary held.
        let is_enough = whole.is_exact() && expression.properties().look_set().is_empty();
        let (literals, is_enough) = match is_enough && rank(&whole).is_some() {
            true => (whole, true),
            false => (best_literals(expression, 0)?, false),
        };
        let search = Prefilter::new(MatchKind::LeftmostFirst, literals.literals()?)?;
        let is_selective = literals.min_literal_len()? >= SELECTIVE_LEN;
        search.is_fast().then_some(Self { search, is_enough, is_selective })
    }

    /// Whether each of the literals is itself a match.
    pub fn is_enough(&self) -> bool {
        self.is_enough
    }

    /// Whether all of the literals are long enough to be rare, as a rule.
    pub fn is_selective(&self) -> bool {
        self.is_selective
    }

    /// The first of the literals within a `range` of `bytes`.
    #[inline]
    pub fn find(&self, bytes: &[u8], range: Range<usize>) -> Option<Range<usize>> {
        self.search.find(bytes, range.into()).map(|hit| hit.range())
    }
}

/// The literals with which a match of `expression` can start.
fn prefixes(expression: &Hir) -> Seq {
    Extractor::new().limit_class(MAX_CLASS_LEN).limit_total(MAX_LITERALS).extract(expression)
}

/// How good `literals` are to search for, where greater is better. `None` if they are of no use.
fn rank(literals: &Seq) -> Option<impl Ord + use<>> {
    let (count, len) = (literals.len()?, literals.min_literal_len()?);
    let is_quick =
        count == 1 || len >= SELECTIVE_LEN || count <= 3 && literals.max_literal_len()? == 1;
    let rank = (len.min(SELECTIVE_LEN), count == 1, len, Reverse(count));
    (len > 0 && count <= MAX_LITERALS && is_quick).then_some(rank)
}

/// The best set of literals of which every match of `expression` holds one.
fn best_literals(expression: &Hir, depth: usize) -> Option<Seq> {
    if depth > MAX_DEPTH {
        return None;
    }
    let of = |inner| best_literals(inner, depth + 1);
    let mut sets = vec![prefixes(expression)];
    match expression.kind() {
        HirKind::Capture(group) => sets.extend(of(&group.sub)),
        HirKind::Repetition(repetition) if repetition.min > 0 => sets.extend(of(&repetition.sub)),
        HirKind::Concat(pieces) => {
            for first in 0..pieces.len().min(MAX_PIECES) {
                let span = pieces[first..].iter().take(MAX_PIECES).cloned().collect();
                sets.push(prefixes(&Hir::concat(span)));
                sets.extend(of(&pieces[first]));
            }
        }
        HirKind::Alternation(choices) if choices.len() <= MAX_LITERALS => {
            let each: Option<Vec<Seq>> = choices.iter().map(of).collect();
            let all = |each: Vec<Seq>| -> Seq {
                each.iter().flat_map(Seq::literals).flatten().map(Literal::clone).collect()
            };
            sets.extend(each.map(all));
        }
        _ => {}
    }
    sets.into_iter().filter(|set| rank(set).is_some()).max_by_key(rank)
}

/// The longest literal that every match of `expression` is seen to hold.
pub fn longest_literal(expression: &Hir) -> &[u8] {
    match expression.kind() {
        HirKind::Literal(literal) => &literal.0,
        HirKind::Capture(group) => longest_literal(&group.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => longest_literal(&repetition.sub),
        HirKind::Concat(pieces) => {
            pieces.iter().map(longest_literal).max_by_key(|literal| literal.len()).unwrap_or(&[])
        }
        _ => &[],
    }
}
