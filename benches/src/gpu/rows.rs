//! Calls on plain FSST columns in device memory.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use gfsst_codec::fsst::{Decoder, EncodeScratch, Encoder};
use gfsst_codec::table::codebook_of;
use gfsst_gpu::{DeviceRowCodec, Level, SymbolTable};

use super::columns::{Offset, RowBuffers, Rows};
use super::frames::ensure_length;
use super::{Call, Device, Direction, Task};
use crate::mismatch::ensure_same;

/// A column, its table, and the codes that the CPU gives it.
pub(super) struct Column {
    table: SymbolTable,
    plain: Rows,
    encoded: Rows,
}

impl Column {
    pub fn new<'a>(rows: impl Iterator<Item = &'a [u8]>, level: Level) -> Result<Self> {
        let mut plain = Rows::empty();
        for row in rows {
            plain.bytes.extend_from_slice(row);
            plain.bounds.push(plain.bytes.len());
        }
        let Rows { bytes, bounds, .. } = &plain;
        let row = |index: usize| &bytes[bounds[index]..bounds[index + 1]];
        let table = SymbolTable::train_rows(plain.count(), row, level);
        let mut encoded = Rows::empty();
        Encoder::new(codebook_of(&table)).encode_rows(
            &mut EncodeScratch::default(),
            bytes,
            bounds,
            &mut encoded.bytes,
            &mut encoded.bounds,
        )?;
        let column = Self { table, plain, encoded };
        column.check_decoding().context("decoding on the CPU")?;
        Ok(column)
    }

    /// Checks that the CPU restores the rows from their codes.
    fn check_decoding(&self) -> Result<()> {
        let Rows { bytes, bounds, .. } = &self.encoded;
        let mut decoded = Rows::empty();
        let decoder = Decoder::new(codebook_of(&self.table));
        decoder.decode_rows(bytes, bounds, &mut decoded.bytes, &mut decoded.bounds)?;
        ensure!(decoded.bounds == self.plain.bounds, "the offsets are wrong");
        ensure_same(&self.plain.bytes, &decoded.bytes)
    }

    /// Offsets have 32 bits, unless those are too few or `wide_offsets` is set.
    pub fn task<'a>(self, direction: Direction, wide_offsets: bool) -> Task<'a> {
        let sizes = (self.plain.bytes.len(), self.encoded.bytes.len());
        let is_wide = wide_offsets || i32::try_from(sizes.0.max(sizes.1)).is_err();
        let column = Rc::new(self);
        Task {
            len: sizes.0,
            sizes,
            layout: format!("{} rows", column.plain.count()),
            loader: Box::new(move |device| {
                Ok(match is_wide {
                    true => Box::new(RowsCall::<i64>::new(device, column.clone(), direction)?),
                    false => Box::new(RowsCall::<i32>::new(device, column.clone(), direction)?),
                })
            }),
        }
    }

    /// What a call in `direction` reads, and what it must write.
    fn ends(&self, direction: Direction) -> (&Rows, &Rows) {
        match direction {
            Direction::Encode => (&self.plain, &self.encoded),
            Direction::Decode => (&self.encoded, &self.plain),
        }
    }
}

struct RowsCall<O> {
    device: Device,
    column: Rc<Column>,
    direction: Direction,
    codec: DeviceRowCodec,
    input: RowBuffers<O>,
    output: RowBuffers<O>,
    written: usize,
}

impl<O: Offset> RowsCall<O> {
    fn new(device: &Device, column: Rc<Column>, direction: Direction) -> Result<Self> {
        let (source, expected) = column.ends(direction);
        Ok(Self {
            device: device.clone(),
            codec: DeviceRowCodec::new(device.gpu, &column.table)?,
            input: RowBuffers::upload(device, source)?,
            output: RowBuffers::room_for(device, expected, false)?,
            written: 0,
            direction,
            column,
        })
    }
}

impl<O: Offset> Call for RowsCall<O> {
    fn run(&mut self) -> Result<()> {
        let Self { device, codec, input, output, .. } = self;
        let call = match self.direction {
            Direction::Encode => DeviceRowCodec::encode::<O, O>,
            Direction::Decode => DeviceRowCodec::decode::<O, O>,
        };
        self.written = call(
            codec,
            device.stream(),
            device.lend(&input.bytes),
            device.lend(&input.offsets),
            device.lend_mut(&mut output.bytes),
            device.lend_mut(&mut output.offsets),
        )?;
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let (_, expected) = self.column.ends(self.direction);
        self.output.check(&self.device, expected)?;
        ensure_length(expected.bytes.len(), self.written)
    }
}
