//! What the index says of a column: how it is stored, and its statistics.

use arrow_array::ArrayRef;
use gfsst_arrow::shared::from_rows;
use gfsst_strings::Decoded;

use crate::index::{Chunk, Form};
use crate::numbers::{Number, encoding_of};
use crate::{Result, Strings, Table, invalid, strings};

/// How a column is stored, from [`Table::column_info`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// How many rows are null.
    pub nulls: usize,
    /// About the bytes of its values in Arrow, without offsets and validity.
    pub decoded_len: u64,
    /// Its bytes in the file.
    pub compressed_len: u64,
    /// The encodings that it uses, such as `dictionary+fsst` or `delta+zstd`, in order of first use.
    pub encodings: Vec<String>,
    /// The most distinct values in any part, if it holds strings and every part repeats its values.
    pub dictionary_len: Option<usize>,
    /// The least row as an array of the column's type, if the index holds it.
    pub min: Option<ArrayRef>,
    /// The greatest row, in the same way.
    pub max: Option<ArrayRef>,
}

impl Table {
    /// Describes the column with that number in the schema. Nothing is read.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if there is no such column, and damage in the index.
    pub fn column_info(&self, column: usize) -> Result<ColumnInfo> {
        let field = self.schema().fields().get(column);
        let field = field.ok_or_else(|| invalid(format_args!("there is no column {column}")))?;
        let data_type = field.data_type();
        let chunks = || self.groups.iter().map(|group| group.chunk(column));
        let mut info = ColumnInfo {
            nulls: chunks().map(|chunk| chunk.nulls as usize).sum(),
            decoded_len: chunks().map(|chunk| chunk.decoded_len).fold(0, u64::saturating_add),
            compressed_len: chunks().map(Chunk::len).sum(),
            encodings: Vec::new(),
            dictionary_len: None,
            min: None,
            max: None,
        };

        if strings::is_stored(data_type) {
            let each = self.files.iter().map(|file| Ok(&file.strings(column)?.outline));
            let outline = Strings::concat(each.collect::<Result<Vec<_>>>()?)?;
            outline.parts().for_each(|part| info.add_encoding(&part.encoding.to_string()));
            if outline.parts().all(|part| part.values < part.rows - part.nulls || part.values <= 1)
            {
                info.dictionary_len = outline.parts().map(|part| part.values).max();
            }
            // The outline cannot read, so these fail if the index has only the start of the row.
            [info.min, info.max] = [outline.min(), outline.max()].map(|row| {
                let mut rows = Decoded::default();
                rows.bytes = row.ok()??;
                rows.offsets = vec![0, rows.bytes.len() as i64];
                from_rows(rows, data_type, &[]).ok()
            });
            return Ok(info);
        }
        chunks().for_each(|chunk| info.add_encoding(&encoding_name(chunk)));
        let is_bounded = chunks().all(|chunk| matches!(chunk.form, Form::Numbers { .. }));
        if let Some(number) = Number::of(data_type).filter(|_| is_bounded) {
            let bounds = || chunks().filter_map(Chunk::bounds);
            let least = bounds().map(|bounds| bounds.0).min_by_key(|&value| number.key(value));
            let greatest = bounds().map(|bounds| bounds.1).max_by_key(|&value| number.key(value));
            [info.min, info.max] =
                [least, greatest].map(|value| number.to_array(vec![value?], None, data_type).ok());
        }
        Ok(info)
    }
}

impl ColumnInfo {
    fn add_encoding(&mut self, name: &str) {
        if !self.encodings.iter().any(|known| known == name) {
            self.encodings.push(name.into());
        }
    }
}

/// The encoding of a chunk of pages, with `+zstd` if most of them are compressed.
fn encoding_name(chunk: &Chunk) -> String {
    let pages = chunk.pages();
    let name = match (&chunk.form, pages.first().and_then(encoding_of)) {
        (Form::Numbers { bounds: None, .. }, _) => return "all-null".into(),
        (Form::Numbers { .. }, Some((_, name))) => name,
        _ => "arrow-ipc",
    };
    let compressed = pages.iter().filter(|page| page.is_compressed()).count();
    if 2 * compressed > pages.len() { format!("{name}+zstd") } else { name.into() }
}
