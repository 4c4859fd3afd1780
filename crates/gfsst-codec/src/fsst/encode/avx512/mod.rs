//! Encodes by finding the longest match at every place, then following the parse through them.
//!
//! With AVX-512 a function from bytes to bytes takes two instructions for 64 bytes. That makes it
//! cheaper to match everywhere than to find out first which places matter.
//!
//! 1. Each place gets its *room*: the distance to the end of its row, up to eight.
//! 2. Two perfect hashes give the only pair and the only long symbol that can match there. The longest
//!    candidate that agrees with the input and fits the room wins.
//! 3. In each group of eight places, three rounds of pointer doubling find where a parse that enters at
//!    any place would stop and leave. Two scalar shifts a group then follow the real parse.
//! 4. The codes at those stops are compressed together. A row's offset is a count of the stops before it.
//!
//! The hashes need only that long symbols differ in their first three bytes, which holds for libfsst's
//! and fsst-rs's tables too. Other tables go to the lanes. Emitting escapes without a branch was
//! measured slower, as most vectors have none.

mod displace;
mod maps;
mod span;

pub use self::maps::Maps;
use self::span::SPAN_LEN;
pub use self::span::Span;
use super::StoredTiles;
use crate::Result;
use crate::geometry::{ROW_PIECE_LEN, TILE_LEN};

const _: () = assert!(TILE_LEN <= SPAN_LEN && ROW_PIECE_LEN == SPAN_LEN);

/// Stores each tile of `input`.
pub(super) fn encode_tiles(maps: &Maps, span: &mut Span, input: &[u8], stored: &mut StoredTiles) {
    for start in (0..input.len()).step_by(TILE_LEN) {
        let (rest, len) = (&input[start..], TILE_LEN.min(input.len() - start));
        if start == 0 || len < TILE_LEN {
            span.set_rows(len, std::iter::empty());
        }
        let parse = span.parse(maps, rest);
        if let Some(codes) = stored.push(&rest[..len], parse.codes_len()) {
            parse.write(codes);
        }
    }
}

/// As [`super::Encoder::encode_rows`].
pub fn encode_rows(
    maps: &Maps,
    span: &mut Span,
    bytes: &[u8],
    bounds: &[usize],
    codes: &mut Vec<u8>,
    ends: &mut Vec<usize>,
) -> Result<()> {
    let Some((&(mut start), mut rest)) = bounds.split_first() else { return Ok(()) };
    while !rest.is_empty() {
        // A span is the whole rows that fit, or else a piece of one.
        let fits = |&end: &usize| end - start <= SPAN_LEN;
        let skipped = 8 * rest.as_chunks::<8>().0.iter().take_while(|ends| fits(&ends[7])).count();
        let count = skipped + rest[skipped..].iter().take(8).filter(|end| fits(end)).count();
        let row_ends;
        (row_ends, rest) = rest.split_at(count);
        let len = row_ends.last().map_or(SPAN_LEN, |end| end - start);
        let places = row_ends.iter().map(move |end| end - start);
        span.set_rows(len, places.clone());
        span.parse(maps, &bytes[start..]).append(places, codes, ends)?;
        start += len;
    }
    Ok(())
}
