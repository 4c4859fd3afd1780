//! Writes the scripts of a block. [`super::naive`] defines the same bytes plainly.

use std::ops::Add;

use super::bases::{Bases, Signature};
use super::{
    ALONE, COPY, COPY_REST, COPY_SUFFIX, ESCAPE, FIRST_MARKER, FROM_EARLIER, FROM_PREVIOUS,
    MAX_ARGUMENT, SKIP_AND_COPY,
};
use crate::arch::{Isa, Masks, with_masks};
use crate::bits::places;
use crate::memory::{append, concat, resize};
use crate::{Level, Result};

/// The shortest copy from the middle of a base. The table has a symbol for most shorter strings.
pub const MIN_COPY_LEN: usize = 8;
/// The shortest copy from the end of a base.
pub const MIN_SUFFIX_LEN: usize = 4;
/// A copy starts fewer than this many bytes past the end of the last.
pub const WINDOW: usize = 64;
/// Bytes past the end of a block that are loaded, though nothing depends on them.
const READ_SLACK: usize = 2 * WINDOW;
/// Literals are copied this many at a time.
const CHUNK: usize = 32;

/// What some scripts consist of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Bytes of their values that are written out.
    pub literals: usize,
    /// Values that have a base, and so start with a copy of its prefix.
    pub edited: usize,
    /// Further stretches that are copied, however long each is.
    pub copies: usize,
}

impl Add for Tally {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            literals: self.literals + more.literals,
            edited: self.edited + more.edited,
            copies: self.copies + more.copies,
        }
    }
}

/// Working memory for writing scripts.
pub struct ScriptWriter {
    bases: Bases,
    staged: Vec<u8>,
    isa: Isa,
}

impl Default for ScriptWriter {
    fn default() -> Self {
        Self::with_isa(Isa::current())
    }
}

impl ScriptWriter {
    /// A writer that takes a chosen path. All write the same bytes.
    pub fn with_isa(isa: Isa) -> Self {
        Self { bases: Bases::default(), staged: Vec::new(), isa }
    }

    /// Appends the scripts of one block, whose values lie in `bytes` between consecutive `offsets`.
    ///
    /// There are at most [`MAX_BLOCK_VALUES`](super::MAX_BLOCK_VALUES) of them.
    pub fn write(
        &mut self,
        bytes: &[u8],
        offsets: &[u32],
        level: Level,
        scripts: &mut Vec<u8>,
    ) -> Result<Tally> {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        let padded;
        let text = match bytes.get(start..end + READ_SLACK) {
            Some(text) => text,
            None => {
                padded = concat(&[&bytes[start..end], &[0; READ_SLACK]])?;
                &padded
            }
        };
        // A script that turns out too long is first written whole, so there is room for more than is kept.
        let room = 3 * (end - start) + 8 * offsets.len() + 2 * CHUNK;
        if self.staged.len() < room {
            resize(&mut self.staged, room, 0)?;
        }
        let value_at = |place: usize| Value {
            bytes: &text[offsets[place] as usize - start..],
            len: (offsets[place + 1] - offsets[place]) as usize,
        };
        let (len, tally) = with_masks(
            self.isa,
            #[inline(always)]
            |masks| {
                let mut script =
                    Script { bytes: &mut self.staged, len: 0, tally: Tally::default(), masks };
                for place in 0..offsets.len() - 1 {
                    let value = value_at(place);
                    let own = Signature::of(&value.bytes[..value.len], masks);
                    let distance = match (place, level) {
                        (0, _) => 0,
                        (_, Level::Best) => script.shortest(
                            self.bases.shortlist(place, &own),
                            #[inline(always)]
                            |back| [value, value_at(place - back)],
                        ),
                        _ => self.bases.cheapest(place, &own),
                    };
                    self.bases.push(place, &own);
                    script.push_value(value, value_at(place - distance), distance);
                }
                (script.len, script.tally)
            },
        );
        append(scripts, &self.staged[..len]).map(|()| tally)
    }
}

/// The first `len` of `bytes`, which go on for at least [`READ_SLACK`] more.
#[derive(Clone, Copy)]
struct Value<'a> {
    bytes: &'a [u8],
    len: usize,
}

/// Scripts that are being written over the start of `bytes`.
struct Script<'a> {
    bytes: &'a mut [u8],
    len: usize,
    tally: Tally,
    masks: Masks,
}

impl Script<'_> {
    /// Writes `value` as edits of the `base` that lies `distance` back, or alone if that is 0 or no shorter.
    #[inline(always)]
    fn push_value(&mut self, value: Value, base: Value, distance: usize) {
        let before = (self.len, self.tally);
        if distance > 0 {
            self.push_edits(value, base, distance);
        }
        if distance == 0 || self.len - before.0 >= value.len {
            (self.len, self.tally) = before;
            self.push([ALONE]);
            self.push_literals(value.bytes, value.len);
        }
    }

    /// The one of `distances` that gives the shortest script. `pair` gives the value and its base for each.
    #[inline(always)]
    fn shortest<'a>(
        &mut self,
        distances: impl Iterator<Item = usize>,
        pair: impl Fn(usize) -> [Value<'a>; 2],
    ) -> usize {
        let (mut shortest, before) = ((usize::MAX, 0), (self.len, self.tally));
        for distance in distances {
            let [value, base] = pair(distance);
            self.push_edits(value, base, distance);
            // A distance takes one byte of the script, but has a longer code than most bytes do.
            shortest = shortest.min((self.len + usize::from(distance > 1), distance));
            (self.len, self.tally) = before;
        }
        shortest.1
    }

    #[inline(always)]
    fn push_edits(&mut self, value: Value, base: Value, distance: usize) {
        let most = value.len.min(base.len);
        let prefix = shared_prefix(value.bytes, base.bytes, most, self.masks);
        let suffix = shared_suffix(&value.bytes[prefix..value.len], &base.bytes[prefix..base.len]);
        let suffix = if suffix < MIN_SUFFIX_LEN { 0 } else { suffix };
        let first = prefix.min(MAX_ARGUMENT);
        match distance {
            1 => self.push([FROM_PREVIOUS, first as u8]),
            _ => self.push([FROM_EARLIER, distance as u8, first as u8]),
        }
        self.push_more(prefix - first);
        self.tally.edited += 1;

        // How far the value has been written, and where the last copy ended in the base.
        let (mut written, mut cursor) = (prefix, prefix);
        let (value_end, base_end) = (value.len - suffix, base.len - suffix);
        while let Some((literals, skip)) = find_copy(
            Value { bytes: &value.bytes[written..], len: value_end - written },
            Value { bytes: &base.bytes[cursor..], len: base_end - cursor },
            self.masks,
        ) {
            self.push_literals(&value.bytes[written..], literals);
            (written, cursor) = (written + literals, cursor + skip);
            let most = (value_end - written).min(base_end - cursor);
            let len =
                shared_prefix(&value.bytes[written..], &base.bytes[cursor..], most, self.masks);
            let first = len.min(MAX_ARGUMENT);
            match skip == literals {
                true => self.push([COPY, first as u8]),
                false => self.push([SKIP_AND_COPY, skip as u8, first as u8]),
            }
            self.push_more(len - first);
            self.tally.copies += 1;
            (written, cursor) = (written + len, cursor + len);
        }
        self.push_literals(&value.bytes[written..], value_end - written);
        if suffix > 0 {
            self.push_suffix(suffix, base_end - cursor, value_end - written);
        }
    }

    /// Copies the last `len` bytes of the base. They lie `skip` past the last copy, which `literals` followed.
    #[inline(always)]
    fn push_suffix(&mut self, len: usize, mut skip: usize, literals: usize) {
        self.tally.copies += 1;
        if skip != literals {
            if len <= MAX_ARGUMENT {
                return self.push([COPY_SUFFIX, len as u8]);
            }
            while skip > MAX_ARGUMENT {
                self.push([SKIP_AND_COPY, MAX_ARGUMENT as u8, 0]);
                skip -= MAX_ARGUMENT;
            }
            self.push([SKIP_AND_COPY, skip as u8, 0]);
        }
        self.push([COPY_REST]);
    }

    /// Makes the last copy `len` bytes longer.
    #[inline(always)]
    fn push_more(&mut self, mut len: usize) {
        while len > 0 {
            self.push([COPY, len.min(MAX_ARGUMENT) as u8]);
            len = len.saturating_sub(MAX_ARGUMENT);
        }
    }

    /// Writes the first `len` of `bytes`, which go on for at least a chunk more.
    #[inline(always)]
    fn push_literals(&mut self, mut bytes: &[u8], mut len: usize) {
        self.tally.literals += len;
        loop {
            let (chunk, taken) = (chunk_of::<CHUNK>(bytes), len.min(CHUNK));
            if chunk.iter().fold(false, |any, &byte| any | (byte >= FIRST_MARKER)) {
                self.len += escape(&chunk[..taken], &mut self.bytes[self.len..]);
            } else {
                self.bytes[self.len..][..CHUNK].copy_from_slice(chunk);
                self.len += taken;
            }
            if len <= CHUNK {
                return;
            }
            (bytes, len) = (&bytes[CHUNK..], len - CHUNK);
        }
    }

    #[inline(always)]
    fn push<const N: usize>(&mut self, step: [u8; N]) {
        self.bytes[self.len..][..N].copy_from_slice(&step);
        self.len += N;
    }
}

/// Writes `literals` to the start of `output` with each marker escaped, and says how many bytes that took.
#[cold]
fn escape(literals: &[u8], output: &mut [u8]) -> usize {
    let mut len = 0;
    for &byte in literals {
        let is_marker = byte >= FIRST_MARKER;
        let bytes = [if is_marker { ESCAPE } else { byte }, byte.wrapping_sub(FIRST_MARKER)];
        output[len..len + 2].copy_from_slice(&bytes);
        len += 1 + usize::from(is_marker);
    }
    len
}

/// The first place in `value` that starts a copy, and the first place in the window of `base` that has it.
#[inline(always)]
fn find_copy(value: Value, base: Value, masks: Masks) -> Option<(usize, usize)> {
    let last_start = base.len.checked_sub(MIN_COPY_LEN)?;
    let starts = u64::MAX >> (WINDOW - 1).saturating_sub(last_start);
    // Three of a copy's bytes are compared with the whole window at once, which leaves few false hits.
    let firsts = *chunk_of::<WINDOW>(base.bytes);
    let middles = *chunk_of::<WINDOW>(&base.bytes[3..]);
    let lasts = *chunk_of::<WINDOW>(&base.bytes[7..]);
    for (at, wanted) in value.bytes[..value.len].windows(MIN_COPY_LEN).enumerate() {
        let (first, middle, last) = (wanted[0], wanted[3], wanted[7]);
        let hits = masks.of(
            #[inline(always)]
            |start| (firsts[start] == first) & (middles[start] == middle) & (lasts[start] == last),
        );
        for start in places(hits & starts) {
            if chunk_of::<MIN_COPY_LEN>(&base.bytes[start..]) == wanted {
                return Some((at, start));
            }
        }
    }
    None
}

/// How many bytes `a` and `b` start with alike, up to `most`. Both go on for a window past that.
#[inline(always)]
fn shared_prefix(a: &[u8], b: &[u8], most: usize, masks: Masks) -> usize {
    let mut len = 0;
    loop {
        let (a, b) = (chunk_of::<WINDOW>(&a[len..]), chunk_of::<WINDOW>(&b[len..]));
        let same = masks
            .of(
                #[inline(always)]
                |at| a[at] == b[at],
            )
            .trailing_ones() as usize;
        len += same;
        if same < WINDOW || len >= most {
            return len.min(most);
        }
    }
}

/// How many bytes `a` and `b` end with alike.
#[inline(always)]
fn shared_suffix(mut a: &[u8], mut b: &[u8]) -> usize {
    let mut len = 0;
    while let (Some((rest_of_a, &x)), Some((rest_of_b, &y))) =
        (a.split_last_chunk(), b.split_last_chunk())
    {
        let same = (u64::from_le_bytes(x) ^ u64::from_le_bytes(y)).leading_zeros() as usize / 8;
        len += same;
        if same < 8 {
            return len;
        }
        (a, b) = (rest_of_a, rest_of_b);
    }
    len + a.iter().rev().zip(b.iter().rev()).take_while(|(x, y)| x == y).count()
}

#[inline(always)]
fn chunk_of<const N: usize>(bytes: &[u8]) -> &[u8; N] {
    bytes.first_chunk().expect("the text is followed by slack")
}
