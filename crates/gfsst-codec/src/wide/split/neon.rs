//! Splits 64 bytes of codes at a time, with NEON and a look-up for each eight.

use std::arch::aarch64::*;

use bytemuck::{must_cast, pod_read_unaligned};

use super::{BY_STARTS, STEP, Split, starts_of, step_at};
use crate::arch::neon::{bits_of, ones_before};

impl Split {
    /// As [`Self::split_portable`].
    #[target_feature(enable = "neon")]
    pub(super) fn split_neon(&mut self, window: &[u8], pages: u8) -> bool {
        let (pages, mut counts) = (vdupq_n_u8(pages), vdupq_n_u16(0));
        let (mut count, mut ends_mid_code, mut padded) = (0, false, [0; STEP + 1]);
        for at in (0..window.len()).step_by(STEP) {
            let (bytes, present) = step_at(window, at, &mut padded);
            let (mut is_long, mut eights) = ([pages; 4], [pages; 8]);
            for quarter in 0..4 {
                let load = |next: usize| pod_read_unaligned(&bytes[16 * quarter + next..][..16]);
                is_long[quarter] = vcltq_u8(load(0), pages);
                let low = vbslq_u8(is_long[quarter], load(1), load(0));
                let high = vminq_u8(load(0), pages);
                eights[2 * quarter] = vzip1q_u8(low, high);
                eights[2 * quarter + 1] = vzip2q_u8(low, high);
            }
            let starts = starts_of(bits_of(is_long), present, &mut ends_mid_code);
            let (earlier, total) = ones_before(starts);

            let entries = &mut self.entries[count..][..STEP];
            let ranks = self.ranks[at..][..STEP].as_chunks_mut::<8>().0;
            for eighth in 0..8 {
                let own = usize::from(starts.to_le_bytes()[eighth]);
                let listed: [u16; 8] =
                    must_cast(vqtbl1q_u8(eights[eighth], must_cast(BY_STARTS[0][own])));
                // The limit changes nothing, but shows that the store lies in the entries.
                entries[usize::from(earlier[eighth]).min(STEP - 8)..][..8].copy_from_slice(&listed);
                // The sum saturates, so `INSIDE_CODE` stays as it is.
                ranks[eighth] = must_cast(vqaddq_u16(counts, must_cast(BY_STARTS[1][own])));
                counts = vaddq_u16(counts, must_cast(BY_STARTS[2][own]));
            }
            count += total;
        }
        self.count = count;
        ends_mid_code
    }
}
