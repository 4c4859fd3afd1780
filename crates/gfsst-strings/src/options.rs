//! What a caller can choose.

use crate::{Codec, Level, WideTable};

/// Settings for encoding. By default a sample decides which encoding is used, on all cores.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) level: Level,
    pub(crate) dictionary: Option<bool>,
    pub(crate) codec: Option<Codec>,
    pub(crate) wide_table: Option<WideTable>,
    /// The bytes that `wide_table` takes in each part.
    pub(crate) wide_table_len: usize,
    pub(crate) has_quick_rows: bool,
    pub(crate) threads: usize,
}

impl Options {
    /// Sets the level. `Fast` never chooses a wide table or edits, `Default` does where they clearly pay,
    /// and `Best` encodes in several ways and keeps the smallest.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Fixes whether a value that repeats is stored only once.
    #[must_use]
    pub fn with_dictionary(self, dictionary: bool) -> Self {
        Self { dictionary: Some(dictionary), ..self }
    }

    /// Fixes how values are stored, under a table that is trained for each part.
    ///
    /// A part in which 32 consecutive values come to more than 4 MiB cannot be [edits](Codec::Edits), and is
    /// [wide](Codec::Wide) instead.
    #[must_use]
    pub fn with_codec(self, codec: Codec) -> Self {
        Self { codec: Some(codec), wide_table: None, wide_table_len: 0, ..self }
    }

    /// Keeps to the encodings whose rows are the quickest to read one by one, at some cost in size.
    ///
    /// [Edits](Codec::Edits), [packed alphabets](Codec::Packed) and the compact forms of a dictionary's
    /// map are then not chosen. With edits a random row takes about ten times as long as without.
    #[must_use]
    pub fn with_quick_rows(self, has_quick_rows: bool) -> Self {
        Self { has_quick_rows, ..self }
    }

    /// Stores values under `table`, and skips training.
    ///
    /// Each part holds a copy of the table. A part that is too small to repay that is stored without
    /// it: under an FSST table of its own or plain, and always plain after `with_dictionary(false)`.
    #[must_use]
    pub fn with_wide_table(self, table: WideTable) -> Self {
        let wide_table_len = table.to_bytes().len();
        Self { codec: Some(Codec::Wide), wide_table: Some(table), wide_table_len, ..self }
    }

    /// Sets the threads that encode, and that later decode the result: 0, the default, for rayon's
    /// current pool; 1 for the calling thread alone; up to 1,024 for a pool of its own.
    ///
    /// The bytes do not depend on it.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }
}
