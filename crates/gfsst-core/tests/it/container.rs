//! The container under a codec that is not FSST.

use fastrand::Rng;
use gfsst_core::internal::container::{Container, RowCodec};
use gfsst_core::internal::format::Kind;
use gfsst_core::{Column, Corruption, Error, Result};

use crate::rows::{Rows, flatten, random_rows};

/// Two codes for each run of one byte: its length, and the byte.
#[derive(Clone)]
struct Runs;

fn for_each_row(
    input: &[u8],
    bounds: &[usize],
    (output, ends): (&mut Vec<u8>, &mut Vec<usize>),
    convert: fn(&[u8]) -> Vec<u8>,
) -> Result<()> {
    for span in bounds.windows(2) {
        output.extend(convert(&input[span[0]..span[1]]));
        ends.push(output.len());
    }
    Ok(())
}

fn shorten(row: &[u8]) -> Vec<u8> {
    let runs = row.chunk_by(u8::eq).flat_map(|run| run.chunks(255));
    runs.flat_map(|run| [run.len() as u8, run[0]]).collect()
}

fn expand(codes: &[u8]) -> Vec<u8> {
    codes.chunks(2).flat_map(|run| std::iter::repeat_n(run[1], run[0].into())).collect()
}

impl RowCodec for Runs {
    const MAX_EXPANSION: usize = 128;
    const SAVED_KIND: Kind = Kind(127);

    fn encode_rows(
        &self,
        bytes: &[u8],
        bounds: &[usize],
        codes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        for_each_row(bytes, bounds, (codes, ends), shorten)
    }

    fn decode_rows(
        &self,
        codes: &[u8],
        bounds: &[usize],
        bytes: &mut Vec<u8>,
        ends: &mut Vec<usize>,
    ) -> Result<()> {
        for_each_row(codes, bounds, (bytes, ends), expand)
    }

    fn decode_row(&self, codes: &[u8], bytes: &mut Vec<u8>) -> Result<()> {
        self.decode_rows(codes, &[0, codes.len()], bytes, &mut Vec::new())
    }

    fn check_rows(&self, codes: &[u8], bounds: &[usize]) -> Result<u64, Corruption> {
        let is_whole = bounds.iter().all(|end| (end - bounds[0]).is_multiple_of(2));
        let len = || expand(&codes[bounds[0]..bounds[bounds.len() - 1]]).len() as u64;
        is_whole.then(len).ok_or(Corruption::DecodedLength)
    }

    fn to_record(&self) -> Vec<u8> {
        Vec::new()
    }

    fn read_record(_: &[u8], start: usize) -> Result<(Self, usize)> {
        Ok((Self, start))
    }
}

#[test]
fn another_codec_gets_the_same_container() {
    for seed in 0..10 {
        let rng = &mut Rng::with_seed(seed);
        let all: Rows = random_rows(rng, b"aaab", 3000);
        let picks: Vec<_> = (0..all.len()).map(|_| rng.usize(..all.len())).collect();
        let rows: Rows = picks[picks.len() / 3..].iter().map(|&row| all[row].clone()).collect();

        let whole = Container::encode_iter(&Runs, all.iter().map(Option::as_ref)).unwrap();
        let part = whole.take(&picks).unwrap().slice(picks.len() / 3..picks.len()).unwrap();
        let saved = part.to_bytes().unwrap();
        assert_eq!(saved.len(), part.compressed_len());
        let foreign = Error::UnsupportedRecord { offset: 0, kind: 127 };
        assert_eq!(Column::from_bytes(&saved).unwrap_err(), foreign);

        let loaded = Container::<Runs>::from_bytes(&saved).unwrap();
        let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
        loaded.decode_into(&mut bytes, &mut offsets).unwrap();
        assert!((bytes, offsets, loaded.validity().cloned()) == flatten(&rows, b""));
        for (index, row) in rows.iter().enumerate() {
            assert_eq!(loaded.get_into(index, &mut Vec::new()).unwrap(), row.as_deref());
        }
    }
}
