//! Case folding for `ILIKE`. Only the characters of the pattern need their other cases replaced.

use std::collections::BTreeMap;

use gfsst_codec::filter::Batch;
use gfsst_codec::memory::{append, reserve};
use memchr::memmem;
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use crate::Result;

/// The characters that `ILIKE` takes to be the same as `character`, itself included, in order.
pub fn cases_of(character: char) -> Vec<char> {
    let mut class = ClassUnicode::new([ClassUnicodeRange::new(character, character)]);
    class.case_fold_simple();
    class.iter().flat_map(|range| range.start()..=range.end()).collect()
}

/// What to put for each character that is not ASCII and folds to one of a pattern's. ASCII is lowered.
pub struct Folding(Vec<(char, char)>);

impl Folding {
    /// The folding that suits `pattern`, and the pattern after it.
    pub fn of(pattern: &str) -> (Self, String) {
        let mut replacements = BTreeMap::new();
        let fold = |character| {
            let cases = cases_of(character);
            let cases = || cases.iter().copied();
            // The last case is usually the lower one, which leaves the least to replace.
            let folded =
                cases().find(char::is_ascii_lowercase).or(cases().last()).unwrap_or(character);
            replacements.extend(
                cases()
                    .filter(|&case| case != folded && !case.is_ascii())
                    .map(|case| (case, folded)),
            );
            folded
        };
        let pattern = pattern.chars().map(fold).collect();
        (Self(replacements.into_iter().collect()), pattern)
    }

    pub fn apply(&self, batch: &mut Batch) -> Result<()> {
        batch.bytes.make_ascii_lowercase();
        let occurs = |(case, _): &(char, char)| {
            memmem::find(&batch.bytes, case.encode_utf8(&mut [0; 4]).as_bytes()).is_some()
        };
        if batch.bytes.is_ascii() || !self.0.iter().any(occurs) {
            return Ok(());
        }
        // Cases may differ in length, so the rows are written anew.
        let mut folded = Batch::default();
        reserve(&mut folded.bytes, batch.bytes.len())?;
        reserve(&mut folded.ends, batch.ends.len())?;
        for row in batch.rows() {
            for chunk in row.utf8_chunks() {
                self.append(chunk.valid(), &mut folded.bytes)?;
                append(&mut folded.bytes, chunk.invalid())?;
            }
            folded.ends.push(folded.bytes.len());
        }
        *batch = folded;
        Ok(())
    }

    fn append(&self, text: &str, bytes: &mut Vec<u8>) -> Result<()> {
        let (cases, mut copied) = (self.0[0].0..=self.0[self.0.len() - 1].0, 0);
        for (at, case) in text.char_indices().filter(|(_, case)| cases.contains(case)) {
            if let Ok(found) = self.0.binary_search_by_key(&case, |&(case, _)| case) {
                append(bytes, &text.as_bytes()[copied..at])?;
                append(bytes, self.0[found].1.encode_utf8(&mut [0; 4]).as_bytes())?;
                copied = at + case.len_utf8();
            }
        }
        append(bytes, &text.as_bytes()[copied..])
    }
}
