//! Encodes a part on the CPU, which answers each question of [`choose`] on the spot.

use std::sync::{Mutex, OnceLock};

use gfsst_codec::packed::Packing;
use gfsst_codec::pool::{Pool, lock};
use gfsst_codec::rows::Encoder;
use gfsst_codec::wide::Sampler;
use gfsst_core::SymbolTable;

use super::assemble::assemble;
use super::choose::{Choice, Facts, choose};
use super::distinct::{Dictionary, Repeats};
use super::estimate::estimate;
use super::packing::Candidate;
use super::scripts::{NearRepeats, Scripted, VALUES_PER_EFFORT, block_values};
use super::text::{Text, Validity};
use super::values::EncodedValues;
use super::way::{Way, rival_len, wide_pays};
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
    let (rows, (dictionary, sampled, encoded)) = (validity.rows.len(), Default::default());
    let part = Trials { text, rows, options, pool, dictionary, sampled, encoded };
    let choice = choose(&part, options)?;
    let values = part.take(choice)?;
    lock(&part.encoded).clear();
    assemble(values, part.dictionary(choice.has_dictionary), validity, !options.has_quick_rows)
}

/// A part's rows, and what has been made of them so far.
struct Trials<'a> {
    text: Text<'a>,
    rows: usize,
    options: &'a Options,
    pool: &'a Pool,
    dictionary: OnceLock<Dictionary>,
    /// Without a dictionary, and with one.
    sampled: [Sampled; 2],
    encoded: Mutex<Vec<(Choice, EncodedValues)>>,
}

/// What samples of the values have given so far.
#[derive(Default)]
struct Sampled {
    near_repeats: OnceLock<Option<NearRepeats>>,
    packing: OnceLock<Option<Candidate>>,
    rival: OnceLock<SymbolTable>,
}

/// The contents of `cell`, which `make` gives unless it has some.
fn known<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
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
            (None, Way::Fsst(Way::RIVAL_LEVEL)) => Encoder::fsst(self.rival(choice.has_dictionary)),
            (None, Way::Fsst(level)) => Encoder::fsst(train_fsst(text, level)),
            (None, Way::Packed) => {
                let trained =
                    self.packing(choice.has_dictionary)?.map(|found| found.packing.clone());
                return EncodedValues::packed(text, &trained.unwrap_or_else(Packing::ascii));
            }
            (None, Way::Edits(level)) => return self.edit(text, level),
            (None, way) => way.train_wide(&mut Sampler::new(text.bytes, text.offsets))?,
        };
        EncodedValues::new(text, &encoder, self.pool)
    }

    /// The values of `text` as edits, or under a wide table alone if they are too long for that, or if
    /// a sample chose edits and they turn out longer than the values.
    fn edit(&self, text: Text, level: Level) -> Result<EncodedValues> {
        let train = |coded: Text, effort_len| {
            let sampler = Sampler::new(coded.bytes, coded.offsets);
            Way::Wide(level).train_wide(&mut sampler.with_effort_len(effort_len))
        };
        let Some(block_values) = block_values(text, level) else {
            return EncodedValues::new(text, &train(text, text.len())?, self.pool);
        };
        let scripted = Scripted::new(text, block_values, level, self.pool)?;
        if self.options.codec.is_none() && scripted.blocks.len() > text.len() {
            return EncodedValues::new(text, &train(text, text.len())?, self.pool);
        }
        let effort_len = text.len() / if level == Level::Best { 1 } else { VALUES_PER_EFFORT };
        EncodedValues::edited(
            text,
            &scripted,
            &train(scripted.blocks.text(), effort_len.max(scripted.blocks.len()))?,
            self.pool,
        )
    }

    fn packing(&self, has_dictionary: bool) -> Result<Option<&Candidate>> {
        let cell = &self.sampled[usize::from(has_dictionary)].packing;
        known(cell, || Candidate::of(self.text(has_dictionary))).map(Option::as_ref)
    }

    fn rival(&self, has_dictionary: bool) -> SymbolTable {
        let cell = &self.sampled[usize::from(has_dictionary)].rival;
        cell.get_or_init(|| train_fsst(self.text(has_dictionary), Way::RIVAL_LEVEL)).clone()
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
        Ok(known(&self.dictionary, || Dictionary::of(self.text, expected))?.repeats)
    }

    fn near_repeats(&self, has_dictionary: bool) -> Result<Option<NearRepeats>> {
        let cell = &self.sampled[usize::from(has_dictionary)].near_repeats;
        known(cell, || NearRepeats::of(self.text(has_dictionary))).copied()
    }

    fn packed_len(&self, has_dictionary: bool, level: Level) -> Result<Option<usize>> {
        let found = self.packing(has_dictionary)?;
        Ok(found.filter(|found| level == Level::Best || !found.has_words).map(|found| found.len))
    }

    fn rival_len(&self, has_dictionary: bool) -> Result<usize> {
        let text = self.text(has_dictionary);
        rival_len(&mut Sampler::new(text.bytes, text.offsets), self.rival(has_dictionary))
    }

    fn wide_pays(&self, choice: Choice) -> Result<bool> {
        let text = self.text(choice.has_dictionary);
        let mut sampler = Sampler::new(text.bytes, text.offsets);
        let wide = match choice.way.ready_encoder(self.options) {
            Some(ready) => ready,
            None => choice.way.train_wide(&mut sampler)?,
        };
        if !wide_pays(&mut sampler, &wide, self.rival_len(choice.has_dictionary)?)? {
            return Ok(false);
        }
        let values = EncodedValues::new(text, &wide, self.pool)?;
        lock(&self.encoded).push((choice, values));
        Ok(true)
    }

    fn outline(&self, choice: Choice) -> Result<Outline> {
        let values = self.take(choice)?;
        let repeats = self.dictionary(choice.has_dictionary).map(|dictionary| dictionary.repeats);
        let outline = values.outline(self.rows, repeats);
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
