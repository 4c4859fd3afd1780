//! Encodes a part on the CPU, which answers each question of [`choose`] on the spot.

use std::sync::{Mutex, OnceLock};

use gfsst_codec::pool::{Pool, lock};
use gfsst_codec::rows::Encoder;
use gfsst_codec::wide::Sampler;
use gfsst_core::SymbolTable;

use super::assemble::assemble;
use super::choose::{Choice, Facts, choose};
use super::distinct::{Dictionary, Repeats};
use super::estimate::estimate;
use super::text::{Text, Validity};
use super::values::EncodedValues;
use super::way::{Way, wide_that_pays};
use crate::jobs::try_map;
use crate::part::{Outline, Part};
use crate::{Error, Level, Options, Result};

/// Encodes a part, of whose rows `text` holds those that are not null.
pub fn encode_part(
    text: Text,
    validity: &Validity,
    options: &Options,
    pool: &Pool,
) -> Result<Part> {
    let (rows, (dictionary, encoded)) = (validity.rows.len(), Default::default());
    let part = Trials { text, rows, options, pool, dictionary, encoded };
    let choice = choose(&part, options)?;
    let values = part.take(choice)?;
    lock(&part.encoded).clear();
    assemble(values, part.dictionary(choice.has_dictionary), validity)
}

/// A part's rows, and what has been made of them so far.
struct Trials<'a> {
    text: Text<'a>,
    rows: usize,
    options: &'a Options,
    pool: &'a Pool,
    dictionary: OnceLock<Dictionary>,
    encoded: Mutex<Vec<(Choice, EncodedValues)>>,
}

impl Trials<'_> {
    fn dictionary(&self, has_dictionary: bool) -> Option<&Dictionary> {
        self.dictionary.get().filter(|_| has_dictionary)
    }

    fn text(&self, has_dictionary: bool) -> Text<'_> {
        self.dictionary(has_dictionary).map_or(self.text, |dictionary| dictionary.values.text())
    }

    /// The values as `choice` has them, which are encoded unless they were before.
    fn take(&self, choice: Choice) -> Result<EncodedValues> {
        let known = lock(&self.encoded).extract_if(.., |(known, _)| *known == choice).next();
        if let Some((_, values)) = known {
            return Ok(values);
        }
        let text = self.text(choice.has_dictionary);
        let encoder = match (choice.way.ready_encoder(self.options), choice.way) {
            (Some(encoder), _) => encoder,
            (None, Way::Fsst(level)) => Encoder::fsst(train_fsst(text, level)),
            (None, way) => way.train_wide(&mut Sampler::new(text.bytes, text.offsets))?,
        };
        EncodedValues::new(text, &encoder, self.pool)
    }
}

impl Facts for Trials<'_> {
    type Error = Error;

    fn values(&self, has_dictionary: bool) -> (usize, usize) {
        let text = self.text(has_dictionary);
        (text.count(), text.len())
    }

    fn estimate(&self, level: Level) -> Result<Repeats> {
        estimate(self.text, level)
    }

    fn repeats(&self, expected: usize) -> Result<Repeats> {
        let dictionary = Dictionary::of(self.text, expected)?;
        Ok(self.dictionary.get_or_init(|| dictionary).repeats)
    }

    fn wide_pays(&self, has_dictionary: bool) -> Result<bool> {
        let text = self.text(has_dictionary);
        let rival = train_fsst(text, Way::RIVAL_LEVEL);
        let wide = wide_that_pays(&mut Sampler::new(text.bytes, text.offsets), rival)?;
        let Some(wide) = wide else { return Ok(false) };
        let values = EncodedValues::new(text, &wide, self.pool)?;
        lock(&self.encoded).push((Choice { has_dictionary, way: Way::PAYING_WIDE }, values));
        Ok(true)
    }

    fn outline(&self, choice: Choice) -> Result<Outline> {
        let values = self.take(choice)?;
        let repeats = self.dictionary(choice.has_dictionary).map(|dictionary| dictionary.repeats);
        let outline = values.sizes().outline(self.rows, repeats);
        lock(&self.encoded).push((choice, values));
        Ok(outline)
    }

    fn each<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        work: impl Fn(J) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        try_map(self.pool, jobs, |(), job| work(job))
    }
}

fn train_fsst(text: Text, level: Level) -> SymbolTable {
    SymbolTable::train_rows(text.count(), |row| text.row(row), level)
}
