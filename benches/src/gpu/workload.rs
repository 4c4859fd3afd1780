//! An operation and its options. Benchmarks and checks name theirs in the words that `once` takes,
//! so any that fails can be repeated, or profiled, alone.

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use gfsst_core::{CompressOptions, DecompressOptions, Level, SymbolTable};
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_strings::{Codec, Options, Predicate, Strings, WideTable};

use super::frames::{Frames, Memory};
use super::{Direction, StringsOperation, Task, rows, strings};
use crate::data::{Dataset, parse_size};
use crate::level;

/// With `--nulls`, one row in this many is null.
const ROWS_PER_NULL: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Operation {
    Compress,
    Decompress,
    EncodeRows,
    DecodeRows,
    DecodeStrings,
    LikeStrings,
    TakeStrings,
    FilterStrings,
    EncodeStrings,
    RangeStrings,
    LikeAmongStrings,
    ViewStrings,
    DictionaryStrings,
    MeasureStrings,
    HashStrings,
    LoadStrings,
    SaveStrings,
}

#[derive(Clone, Copy, ValueEnum)]
enum CodecName {
    Plain,
    Fsst,
    Wide,
    Edits,
    Packed,
}

#[derive(Clone, Copy, ValueEnum)]
enum PredicateName {
    /// `%special%requests%`, from TPC-H's query 13
    Like,
    Equal,
    StartsWith,
    Contains,
    /// A pattern with more states than the device's automaton has
    LongLike,
    /// The pattern of `like`, in any case
    Ilike,
    In,
    Less,
    /// Several tests, joined by AND, OR and NOT
    Compound,
}

#[derive(Clone, Copy, ValueEnum)]
enum SpreadName {
    /// As for small input, on a card with little shared memory
    Fine,
    /// As for input that fills the card
    Coarse,
}

#[derive(Clone, Parser)]
pub struct Workload {
    pub operation: Operation,
    /// How hard to train
    #[arg(long, default_value = "default", value_parser = level::parser())]
    pub level: Level,
    /// Launch the kernels in this way, and not as suits the input and the card
    #[arg(long)]
    spread: Option<SpreadName>,
    /// The CPU threads for frames, or 0 for all cores.
    #[arg(skip)]
    pub threads: usize,

    /// Compress with a table that the CPU has trained beforehand
    #[arg(long, help_heading = FRAMES)]
    ready_table: bool,
    /// As --ready-table, in frames that name the table instead of holding it
    #[arg(long, help_heading = FRAMES, conflicts_with = "ready_table")]
    named_table: bool,
    /// The most input that shares a table
    #[arg(long, help_heading = FRAMES, value_name = "SIZE", value_parser = parse_size)]
    segment_size: Option<usize>,
    /// Decompress one file of joined frames, each of which holds this much of the input
    #[arg(long, help_heading = FRAMES, value_name = "SIZE", value_parser = parse_size)]
    joined: Option<usize>,
    /// Cut the input into buffers of this size, each with a frame of its own
    #[arg(long, help_heading = FRAMES, value_name = "SIZE", value_parser = parse_size)]
    #[arg(conflicts_with_all = ["joined", "host", "pinned"])]
    batch: Option<usize>,
    /// Go from ordinary host memory to ordinary host memory
    #[arg(long, help_heading = FRAMES, conflicts_with = "pinned")]
    host: bool,
    /// Go from pinned host memory to pinned host memory
    #[arg(long, help_heading = FRAMES)]
    pinned: bool,

    /// Encode strings with whatever the level chooses and trains, and not with a ready wide table
    #[arg(long, help_heading = COLUMNS)]
    train: bool,
    /// Encode strings with this codec, and train its table
    #[arg(long, help_heading = COLUMNS)]
    codec: Option<CodecName>,
    /// Encode strings with or without a dictionary, and not as the level chooses
    #[arg(long, help_heading = COLUMNS, value_name = "BOOL")]
    dictionary: Option<bool>,
    /// Make every seventh string null
    #[arg(long, help_heading = COLUMNS)]
    nulls: bool,
    /// Use 64-bit offsets
    #[arg(long, help_heading = COLUMNS)]
    wide_offsets: bool,
    /// What like-strings tests
    #[arg(long, help_heading = COLUMNS, default_value = "like")]
    predicate: PredicateName,
}

const FRAMES: &str = "Frames";
const COLUMNS: &str = "Rows and strings";

impl Workload {
    /// Reads arguments such as `decompress --joined 64KiB`.
    pub fn from_words(words: &str) -> Result<Self> {
        Ok(Self::try_parse_from(["once"].into_iter().chain(words.split_whitespace()))?)
    }

    /// Has the CPU prepare the call on `data`, and sets how this thread launches kernels.
    pub fn task<'a>(&self, data: &'a Dataset) -> Result<Task<'a>> {
        self.set_spread();
        let strings = |operation| self.strings(data)?.task(operation);
        let rows = |direction| {
            Ok(rows::Column::new(data.rows(), self.level)?.task(direction, self.wide_offsets))
        };
        match self.operation {
            Operation::Compress => self.frames(data.bytes(), Direction::Encode),
            Operation::Decompress => self.frames(data.bytes(), Direction::Decode),
            Operation::EncodeRows => rows(Direction::Encode),
            Operation::DecodeRows => rows(Direction::Decode),
            Operation::DecodeStrings => strings(StringsOperation::Decode),
            Operation::LikeStrings => strings(StringsOperation::Like),
            Operation::TakeStrings => strings(StringsOperation::Take),
            Operation::FilterStrings => strings(StringsOperation::Filter),
            Operation::EncodeStrings => strings(StringsOperation::Encode),
            Operation::RangeStrings => strings(StringsOperation::Range),
            Operation::LikeAmongStrings => strings(StringsOperation::LikeAmong),
            Operation::ViewStrings => strings(StringsOperation::Views),
            Operation::DictionaryStrings => strings(StringsOperation::Dictionary),
            Operation::MeasureStrings => strings(StringsOperation::Lengths),
            Operation::HashStrings => strings(StringsOperation::Hashes),
            Operation::LoadStrings => strings(StringsOperation::Load),
            Operation::SaveStrings => strings(StringsOperation::Save),
        }
    }

    /// Makes this thread launch kernels as `--spread` says.
    pub fn set_spread(&self) {
        force_spread(self.spread.map(|spread| match spread {
            SpreadName::Fine => Spread::Fine,
            SpreadName::Coarse => Spread::Coarse,
        }));
    }

    fn frames<'a>(&self, input: &'a [u8], direction: Direction) -> Result<Task<'a>> {
        let is_decode = direction == Direction::Decode;
        ensure!(self.joined.is_none() || is_decode, "--joined is only for decompress");
        let mut options = CompressOptions::default().with_level(self.level);
        let mut decoding = DecompressOptions::default();
        if self.ready_table {
            options = options.with_table(SymbolTable::train(input, self.level));
        } else if self.named_table {
            let table = SymbolTable::train(input, self.level);
            options = options.with_named_table(table.clone());
            decoding = decoding.with_table(table);
        }
        if let Some(size) = self.segment_size {
            options = options.with_segment_size(size);
        }
        let memory = match self.batch {
            Some(_) => Memory::Batch,
            None if self.host => Memory::Host,
            None if self.pinned => Memory::Pinned,
            None => Memory::Device,
        };
        let piece_len = self.batch.or(self.joined);
        Ok(Frames::new(direction, (options, decoding), self.threads, input, piece_len)?
            .task(memory))
    }

    /// The lines of `data`, encoded as the options say, for any operation on strings.
    pub fn strings(&self, data: &Dataset) -> Result<strings::Column> {
        let is_valid = |index: usize| !self.nulls || index % ROWS_PER_NULL != 3;
        let rows: Vec<_> =
            data.rows().enumerate().map(|(index, row)| is_valid(index).then_some(row)).collect();
        let mut options = Options::default().with_level(self.level);
        options = match self.codec {
            Some(CodecName::Plain) => options.with_codec(Codec::Plain),
            Some(CodecName::Fsst) => options.with_codec(Codec::Fsst),
            Some(CodecName::Wide) => options.with_codec(Codec::Wide),
            Some(CodecName::Edits) => options.with_codec(Codec::Edits),
            Some(CodecName::Packed) => options.with_codec(Codec::Packed),
            None if self.train => options,
            None => {
                let row = |index: usize| rows[index].unwrap_or_default();
                options.with_wide_table(WideTable::train_rows(rows.len(), row, self.level))
            }
        };
        if let Some(dictionary) = self.dictionary {
            options = options.with_dictionary(dictionary);
        }
        Ok(strings::Column {
            strings: Strings::encode_iter(rows, &options)?,
            options,
            predicate: match self.predicate {
                PredicateName::Like => Predicate::Like("%special%requests%"),
                PredicateName::Equal => Predicate::Equal(b"a"),
                PredicateName::StartsWith => Predicate::StartsWith(b" "),
                PredicateName::Contains => Predicate::Contains(b"th"),
                PredicateName::LongLike => Predicate::Like("%e________s%"),
                PredicateName::Ilike => Predicate::ILike("%SPECIAL%requests%"),
                PredicateName::In => Predicate::In(&[b"", b"a", b"the", b" the", b"ironic"]),
                PredicateName::Less => Predicate::Less(b"m"),
                PredicateName::Compound => Predicate::Or(&[
                    Predicate::IsNull,
                    Predicate::And(&[
                        Predicate::Greater(b"m"),
                        Predicate::Not(&Predicate::Contains(b"th")),
                    ]),
                ]),
            },
            wide_offsets: self.wide_offsets,
        })
    }
}
