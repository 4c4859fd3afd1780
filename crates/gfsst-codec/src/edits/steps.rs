//! The inner loop of decoding edits, which follows the steps of consecutive scripts.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::ptr;

use super::{
    ALONE, COPY, COPY_REST, COPY_SUFFIX, ESCAPE, FIRST_MARKER, FROM_EARLIER, FROM_PREVIOUS,
    MAX_BLOCK_LEN, MAX_BLOCK_VALUES, SKIP_AND_COPY,
};
use crate::arch::{Masks, prefetch_output};

/// Markers are looked for in this many bytes at a time, and scripts must be followed by as many.
pub const CHUNK: usize = 64;
/// The markers of this many bytes of scripts are listed before their steps are followed.
const WINDOW: usize = 32 * CHUNK;
/// Literals and copies up to these lengths are moved at a fixed size, which spares a branch on the length.
const SHORT_LITERALS: usize = 32;
const SHORT_COPY: usize = 64;
/// Bytes past its values that an output must have, where those moves leave junk.
pub const APPLY_SLACK: usize = SHORT_LITERALS + SHORT_COPY;

/// Working memory for following steps.
pub struct Steps {
    /// Zero, and then where each of the `count` values so far ends in the output. Copies rely on these rising.
    bounds: [u32; MAX_BLOCK_VALUES + 1],
    count: usize,
    /// Where the markers of a window lie in it.
    markers: [u16; WINDOW + CHUNK],
}

impl Default for Steps {
    fn default() -> Self {
        Self { bounds: [0; _], count: 0, markers: [0; _] }
    }
}

impl Steps {
    /// Forgets all values.
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// Zero, and then where each value ends.
    pub fn bounds(&self) -> &[u32] {
        &self.bounds[..=self.count]
    }

    /// Adds empty values until there are `count`.
    pub fn skip_to(&mut self, count: usize) {
        let written = self.bounds[self.count];
        self.bounds[self.count..=count].fill(written);
        self.count = count;
    }

    /// Appends to the values in `output` those whose scripts lie in `range`.
    ///
    /// Gives `None` if the scripts are malformed or their values do not fit.
    #[inline(always)]
    pub fn follow(
        &mut self,
        scripts: &[u8],
        range: Range<usize>,
        output: &mut [u8],
        masks: Masks,
    ) -> Option<()> {
        let mut count = self.count;
        let (scripts, len) = (scripts.get(range.start..range.end + CHUNK)?, range.len());
        let (written, limit) = (
            *self.bounds.get(count)? as usize,
            output.len().checked_sub(APPLY_SLACK)?.min(MAX_BLOCK_LEN),
        );
        if !(ALONE..=FROM_EARLIER).contains(&scripts[0]) || len == 0 || written > limit {
            return None;
        }
        let output = output.as_mut_ptr();
        // The loop has about as many variables as x86 has registers, so they are pointers and not pairs
        // of a slice and an index. All arithmetic on them wraps, and `Writer` checks each before its use.
        let mut writer =
            Writer { at: output.wrapping_add(written), limit: output.wrapping_add(limit) };
        let mut read = scripts.as_ptr();
        // Where the base lies in the output, where the last copy ended, and where one in step would start.
        let [mut base, mut base_end, mut cursor, mut in_step] = [output.cast_const(); 4];
        for first in (0..len).step_by(WINDOW) {
            let window = &scripts[first..];
            for &place in list_markers(window, WINDOW.min(len - first), &mut self.markers, masks) {
                let step = window.as_ptr().wrapping_add(place.into());
                let literals = step.addr().wrapping_sub(read.addr());
                // SAFETY: the step lies in the scripts and `read` at most two bytes past them, since no
                // step has more than three. A chunk follows them.
                let [marker, second, third] = unsafe {
                    writer.push::<SHORT_LITERALS>(read, literals)?;
                    [step.read(), step.add(1).read(), step.add(2).read()]
                };
                in_step = in_step.wrapping_add(literals);
                let (second, third) = (usize::from(second), usize::from(third));

                // A processor cannot predict the kinds of steps, so those that mix freely share a branch.
                let (from, len);
                if matches!(marker, COPY | SKIP_AND_COPY) {
                    let skips = marker == SKIP_AND_COPY;
                    from = select_unpredictable(skips, cursor.wrapping_add(second), in_step);
                    len = select_unpredictable(skips, third, second);
                    read = step.wrapping_add(usize::from(marker - COPY) + 2);
                } else if marker <= FROM_EARLIER {
                    let (is_alone, distance) = (marker == ALONE, distance_of(marker, second as u8));
                    writer.check()?;
                    if count >= MAX_BLOCK_VALUES || distance > count || (distance == 0) != is_alone
                    {
                        return None;
                    }
                    self.bounds[count] = (writer.at.addr() - output.addr()) as u32;
                    // A value that stands alone has the empty base at its own start.
                    let [start, end] =
                        [count - distance, count - distance + usize::from(!is_alone)];
                    base = output.wrapping_add(self.bounds[start] as usize);
                    base_end = output.wrapping_add(self.bounds[end] as usize);
                    let prefix = select_unpredictable(marker == FROM_EARLIER, third, second);
                    (from, len) = (base, select_unpredictable(is_alone, 0, prefix));
                    (read, count) = (step.wrapping_add(usize::from(marker - ALONE) + 1), count + 1);
                } else if marker != ESCAPE {
                    let is_suffix = marker == COPY_SUFFIX;
                    from = select_unpredictable(is_suffix, base_end.wrapping_sub(second), in_step);
                    if from < base || from > base_end || cursor > base_end {
                        return None;
                    }
                    // SAFETY: as below.
                    unsafe { writer.push::<SHORT_COPY>(from, base_end.addr() - from.addr()) }?;
                    writer.check()?;
                    // No copy may follow, and from here any would lie outside the base.
                    (cursor, in_step) = (base_end.wrapping_add(1), base_end.wrapping_add(1));
                    read = step.wrapping_add(usize::from(COPY_REST - marker) + 1);
                    continue;
                } else {
                    let literal = [FIRST_MARKER.checked_add(second as u8)?; SHORT_COPY];
                    // SAFETY: the literal is followed by copies of itself.
                    unsafe { writer.push::<SHORT_COPY>(literal.as_ptr(), 1) }?;
                    writer.check()?;
                    (read, in_step) = (step.wrapping_add(2), in_step.wrapping_add(1));
                    continue;
                }
                cursor = from.wrapping_add(len);
                in_step = cursor;
                if cursor.addr().wrapping_sub(base.addr()) > base_end.addr() - base.addr() {
                    return None;
                }
                // SAFETY: the copy lies in the base, and so before the writer, which the slack follows.
                unsafe { writer.push::<SHORT_COPY>(from, len) }?;
                writer.check()?;
            }
        }
        // SAFETY: as for the other literals.
        unsafe {
            writer.push::<SHORT_LITERALS>(
                read,
                (scripts.as_ptr().addr() + len).wrapping_sub(read.addr()),
            )
        }?;
        writer.check()?;
        self.bounds[count] = (writer.at.addr() - output.addr()) as u32;
        self.count = count;
        Some(())
    }
}

/// Where the markers lie among the first `len` of `scripts`, which are at most a window.
#[inline(always)]
fn list_markers<'a>(
    scripts: &[u8],
    len: usize,
    markers: &'a mut [u16; WINDOW + CHUNK],
    masks: Masks,
) -> &'a [u16] {
    let mut count = 0;
    for first in (0..len).step_by(CHUNK) {
        let mask = markers_up_to(u8::MAX, &scripts[first..], masks)
            & u64::MAX >> (first + CHUNK).saturating_sub(len);
        let listed =
            markers[count % WINDOW..].first_chunk_mut().expect("a chunk follows the window");
        masks.list(mask, first as u16, listed);
        count += mask.count_ones() as usize;
    }
    &markers[..count]
}

/// How far back the base lies of a script that starts with these two bytes, or 0 if it has none.
#[inline(always)]
pub fn distance_of(marker: u8, second: u8) -> usize {
    select_unpredictable(marker == FROM_EARLIER, second, u8::from(marker == FROM_PREVIOUS)).into()
}

/// A bit for each byte in the first chunk of `bytes`, set if it is a marker no greater than `last`.
#[inline(always)]
pub fn markers_up_to(last: u8, bytes: &[u8], masks: Masks) -> u64 {
    let chunk = &bytes[..CHUNK];
    masks.of(
        #[inline(always)]
        |at| chunk[at].wrapping_sub(FIRST_MARKER) <= last - FIRST_MARKER,
    )
}

/// The end of the values that are being written.
struct Writer {
    at: *mut u8,
    /// The values must end by here. [`APPLY_SLACK`] more bytes follow.
    limit: *mut u8,
}

impl Writer {
    /// Appends `len` bytes. A length that has wrapped below zero fails, as any other that does not fit.
    ///
    /// # Safety
    ///
    /// Since the last [`Self::check`] there has been at most one push, and that of [`SHORT_LITERALS`].
    /// `SHORT` bytes can be read from `from`, and unless `len` has wrapped, from any byte before its end.
    #[inline(always)]
    unsafe fn push<const SHORT: usize>(&mut self, from: *const u8, len: usize) -> Option<()> {
        // SAFETY: the caller's promise. `at` is at most `SHORT_LITERALS` past the limit.
        unsafe { ptr::copy(from, self.at, SHORT) };
        // A copy reads what was just written, so it would wait for any store that misses.
        prefetch_output(self.at, 1);
        if len > SHORT {
            if len > self.limit.addr().saturating_sub(self.at.addr()) {
                return None;
            }
            let mut done = SHORT;
            while done < len {
                // SAFETY: the source is the caller's promise, and the target starts before the limit.
                unsafe { ptr::copy(from.add(done), self.at.add(done), SHORT) };
                prefetch_output(self.at.wrapping_add(done), 1);
                done += SHORT;
            }
        }
        self.at = self.at.wrapping_add(len);
        Some(())
    }

    /// Fails if more has been written than there is room for.
    #[inline(always)]
    fn check(&self) -> Option<()> {
        (self.at <= self.limit).then_some(())
    }
}
