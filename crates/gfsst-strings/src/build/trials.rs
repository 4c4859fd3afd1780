//! One set of values that a part could store, and what samples and trial encodings show of it.
//!
//! Each result is worked out when a choice first needs it, and then kept.

use std::sync::{Mutex, OnceLock};

use gfsst_codec::packed::Packing;
use gfsst_codec::pool::{Pool, lock};
use gfsst_codec::rows::Encoder;
use gfsst_codec::wide::Sampler;
use gfsst_core::SymbolTable;

use super::distinct::{Dictionary, Repeats};
use super::packing::Candidate;
use super::scripts::{NearRepeats, Scripted, VALUES_PER_EFFORT, block_values};
use super::text::Text;
use super::values::EncodedValues;
use super::way::{Way, rival_len, wide_pays};
use crate::part::Outline;
use crate::{Level, Options, Result};

/// Either all rows of a part that are not null, or the values of its dictionary.
pub struct Trials<'a> {
    pub text: Text<'a>,
    /// How the rows repeat the values, if those are a dictionary's.
    pub repeats: Option<Repeats>,
    pub options: &'a Options,
    pub pool: &'a Pool,
    /// The part's rows, null or not.
    rows: usize,
    near_repeats: OnceLock<Option<NearRepeats>>,
    packing: OnceLock<Option<Candidate>>,
    rival: OnceLock<SymbolTable>,
    encoded: Mutex<Vec<(Way, EncodedValues)>>,
}

impl<'a> Trials<'a> {
    /// For a part of `rows` rows, of which `text` holds those that are not null.
    pub fn new(text: Text<'a>, rows: usize, options: &'a Options, pool: &'a Pool) -> Self {
        let (near_repeats, packing, rival, encoded) = Default::default();
        Self { text, repeats: None, options, pool, rows, near_repeats, packing, rival, encoded }
    }

    /// For the same part with `dictionary`.
    pub fn of_dictionary(&self, dictionary: &'a Dictionary) -> Self {
        let values = Self::new(dictionary.values.text(), self.rows, self.options, self.pool);
        Self { repeats: Some(dictionary.repeats), ..values }
    }

    /// What a sample says of storing the values as edits, or `None` if that cannot pay.
    pub fn near_repeats(&self) -> Result<Option<NearRepeats>> {
        known(&self.near_repeats, || NearRepeats::of(self.text)).copied()
    }

    /// The packing that a sample gives, if any.
    pub fn packing(&self) -> Result<Option<&Candidate>> {
        known(&self.packing, || Candidate::of(self.text)).map(Option::as_ref)
    }

    /// The bytes that the values are expected to take under the quickest FSST table.
    pub fn rival_len(&self) -> Result<usize> {
        rival_len(&mut self.sampler(), self.rival())
    }

    /// Whether the wide table of `way` clearly beats that.
    pub fn wide_pays(&self, way: Way) -> Result<bool> {
        let mut sampler = self.sampler();
        let wide = match way.ready_encoder(self.options) {
            Some(ready) => ready,
            None => way.train_wide(&mut sampler)?,
        };
        let pays = wide_pays(&mut sampler, &wide, self.rival_len()?)?;
        if pays {
            let values = EncodedValues::new(self.text, &wide, self.pool)?;
            lock(&self.encoded).push((way, values));
        }
        Ok(pays)
    }

    /// The part's counts and sizes if its values were stored in that `way`.
    pub fn outline(&self, way: Way) -> Result<Outline> {
        let values = self.take(way)?;
        let outline = values.outline(self.rows, self.repeats);
        lock(&self.encoded).push((way, values));
        Ok(outline)
    }

    /// The values in that `way`. They are encoded unless they were before.
    pub fn take(&self, way: Way) -> Result<EncodedValues> {
        let known = lock(&self.encoded).extract_if(.., |(known, _)| *known == way).next();
        if let Some((_, values)) = known {
            return Ok(values);
        }
        let encoder = match (way.ready_encoder(self.options), way) {
            (Some(encoder), _) => encoder,
            (None, Way::Fsst(Way::RIVAL_LEVEL)) => Encoder::fsst(self.rival()),
            (None, Way::Fsst(level)) => Encoder::fsst(self.train_fsst(level)),
            (None, Way::Packed) => {
                let trained = self.packing()?.map(|found| found.packing.clone());
                return EncodedValues::packed(self.text, &trained.unwrap_or_else(Packing::ascii));
            }
            (None, Way::Edits(level)) => return self.edit(level),
            (None, way) => way.train_wide(&mut self.sampler())?,
        };
        EncodedValues::new(self.text, &encoder, self.pool)
    }

    /// The values as edits. They take a wide table alone if they are too long for that, or if a sample
    /// chose edits and those turn out longer than the values.
    fn edit(&self, level: Level) -> Result<EncodedValues> {
        let (text, wide) = (self.text, Way::Wide(level));
        let scripted =
            block_values(text, level).map(|size| Scripted::new(text, size, level, self.pool));
        let is_kept = |scripted: &Scripted| {
            self.options.codec.is_some() || scripted.blocks.len() <= text.len()
        };
        let Some(scripted) = scripted.transpose()?.filter(is_kept) else { return self.take(wide) };

        let scripts = scripted.blocks.text();
        let effort_len = text.len() / if level == Level::Best { 1 } else { VALUES_PER_EFFORT };
        let sampler = Sampler::new(scripts.bytes, scripts.offsets);
        let encoder =
            wide.train_wide(&mut sampler.with_effort_len(effort_len.max(scripts.len())))?;
        EncodedValues::edited(text, &scripted, &encoder, self.pool)
    }

    fn sampler(&self) -> Sampler<'a> {
        Sampler::new(self.text.bytes, self.text.offsets)
    }

    fn rival(&self) -> SymbolTable {
        self.rival.get_or_init(|| self.train_fsst(Way::RIVAL_LEVEL)).clone()
    }

    fn train_fsst(&self, level: Level) -> SymbolTable {
        SymbolTable::train_rows(self.text.count(), |row| self.text.row(row), level)
    }
}

/// The contents of `cell`, which `make` gives unless it has some.
fn known<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}
