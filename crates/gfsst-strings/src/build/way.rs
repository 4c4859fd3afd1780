//! The ways to store a part's values, and the wide tables that they take from samples.

use gfsst_codec::rows::{Encoder, Table};
use gfsst_codec::wide::{Parse, Sample, Sampler, train_wide};
use gfsst_core::SymbolTable;

use crate::part::lengths::{PLANE_LEN, Packer};
use crate::{Codec, Level, Options, Result};

/// Bytes of text on which two tables are compared at the default level.
pub const TRIAL_LEN: usize = 16 << 10;
/// The same at level best.
const LONG_TRIAL_LEN: usize = 64 << 10;
/// A wide table is chosen if it saves one byte in this many over its rival.
pub const WORTH_WIDE: usize = 16;

/// A codec, and where its table comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// No table.
    Plain,
    /// An FSST table, trained at a level.
    Fsst(Level),
    /// The wide table of the options, with the parse of a level.
    Ready(Level),
    /// A wide table, trained at a level and with its parse.
    Wide(Level),
    /// The better of two wide tables. Where a few symbols do nearly all the work, the smaller may win.
    BestWide,
    /// The packing that a sample gives.
    Packed,
    /// Edits in the blocks of a level, under a wide table of that level.
    Edits(Level),
}

impl Way {
    /// The wide table that the default level tries.
    pub const PAYING_WIDE: Self = Self::Wide(Level::Default);
    /// The level of the FSST table that [`Self::PAYING_WIDE`] must beat. The quickest table stands in
    /// for the default one, which is a few percent better but slower to train.
    pub const RIVAL_LEVEL: Level = Level::Fast;

    /// The codec.
    pub fn codec(self) -> Codec {
        match self {
            Self::Plain => Codec::Plain,
            Self::Fsst(_) => Codec::Fsst,
            Self::Ready(_) | Self::Wide(_) | Self::BestWide => Codec::Wide,
            Self::Packed => Codec::Packed,
            Self::Edits(_) => Codec::Edits,
        }
    }

    /// Whether its table depends on the values.
    pub fn is_trained(self) -> bool {
        !matches!(self, Self::Plain | Self::Ready(_))
    }

    /// How values are cut into symbols.
    pub fn parse(self) -> Parse {
        match self {
            Self::Ready(Level::Best) | Self::Wide(Level::Best) | Self::BestWide => Parse::Shortest,
            _ => Parse::Greedy,
        }
    }

    /// Its encoder, unless it [is trained](Self::is_trained).
    pub fn ready_encoder(self, options: &Options) -> Option<Encoder> {
        match self {
            Self::Plain => Some(Encoder::PLAIN),
            Self::Ready(_) => Some(Table::Wide(options.wide_table.clone()?).encoder(self.parse())),
            _ => None,
        }
    }

    /// The encoder of [`Self::Wide`] or [`Self::BestWide`], from a new `sampler`.
    pub fn train_wide(self, sampler: &mut Sampler) -> Result<Encoder> {
        if let Self::Wide(level) = self {
            return Ok(Table::Wide(train_wide(sampler, level)).encoder(self.parse()));
        }
        let train = |level| Table::Wide(train_wide(sampler, level)).encoder(self.parse());
        // The small table takes the first turns, and so has not seen the trial unless the text is short.
        let [small, large] = [Level::Default, Level::Best].map(train);
        let (len, trial) = (sampler.total_len(), sampler.trial(LONG_TRIAL_LEN));
        // The two often have about as many bytes of codes, and then their lengths decide.
        let with_lengths = |encoder| {
            let (mut ends, mut lengths) = (vec![0], Packer::default());
            let stored_len = expected_len(encoder, trial, len, &mut ends)?;
            lengths.push(&ends)?;
            Result::<_>::Ok(stored_len + scaled(PLANE_LEN * lengths.plane_count(), trial, len))
        };
        let is_larger_better = with_lengths(&large)? < with_lengths(&small)?;
        Ok(if is_larger_better { large } else { small })
    }
}

/// Whether `wide` clearly beats the [`rival_len`] on the text of `sampler`.
pub fn wide_pays(sampler: &mut Sampler, wide: &Encoder, rival_len: usize) -> Result<bool> {
    let len = sampler.total_len();
    let wide_len = expected_len(wide, sampler.trial(TRIAL_LEN), len, &mut Vec::new())? as usize;
    Ok(wide_len < rival_len - rival_len / WORTH_WIDE)
}

/// The bytes that the text of `sampler` is expected to take under the FSST table `rival`.
pub fn rival_len(sampler: &mut Sampler, rival: SymbolTable) -> Result<usize> {
    let len = sampler.total_len();
    Ok(expected_len(&Encoder::fsst(rival), sampler.trial(TRIAL_LEN), len, &mut Vec::new())?
        as usize)
}

/// The bytes of table and codes that a text of `len` would take, going by `trial`. Pushes to `ends` where
/// the codes of each of its pieces end.
fn expected_len(
    encoder: &Encoder,
    trial: &Sample,
    len: usize,
    ends: &mut Vec<usize>,
) -> Result<u64> {
    let mut codes = Vec::new();
    encoder.encode_rows(&trial.bytes, &trial.bounds, &mut codes, ends)?;
    Ok(scaled(codes.len(), trial, len) + encoder.table().to_bytes().len() as u64)
}

/// What `bytes` for `trial` come to for a text of `len`.
fn scaled(bytes: usize, trial: &Sample, len: usize) -> u64 {
    bytes as u64 * len as u64 / trial.nominal_len() as u64
}
