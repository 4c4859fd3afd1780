//! Packs tokens into codes.

use super::index::{LITERAL, SEPARATOR, Token};
use super::packed::{Filled, Packed};
use super::parse::MAX_LANE_LEN;
use crate::arch::Isa;
#[cfg(target_arch = "x86_64")]
use crate::arch::IsaKind;
use crate::codebook::ESCAPE;

impl Packed {
    /// Returns the codes of `tokens`. With `ROWS` it drops separators, and returns where they were.
    pub fn pack<const ROWS: bool>(&mut self, isa: Isa, tokens: &[Token]) -> (&[u8], &[u16]) {
        assert!(tokens.len() <= MAX_LANE_LEN);
        let (groups, rest) = tokens.as_chunks();
        let filled = match isa.kind() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `isa` proves the CPU's support, and the count was checked.
            IsaKind::Avx2 | IsaKind::Avx512 => unsafe {
                super::pack_avx2::pack_groups::<ROWS>(self, groups)
            },
            _ => self.pack_groups::<ROWS>(groups),
        };
        let filled = self.pack_each::<ROWS>(rest, filled);
        (&self.codes[..filled.codes], &self.marks[..filled.marks])
    }

    fn pack_groups<const ROWS: bool>(&mut self, groups: &[[Token; 32]]) -> Filled {
        let mut filled = Filled::default();
        for group in groups.as_flattened().as_chunks::<16>().0 {
            let flags = group.iter().fold(0, |flags, token| flags | token);
            if flags & (LITERAL | SEPARATOR) == 0 {
                let codes = group.map(|token| (token >> 8) as u8);
                self.codes[filled.codes..][..codes.len()].copy_from_slice(&codes);
                filled.codes += codes.len();
            } else {
                filled = self.pack_each::<ROWS>(group, filled);
            }
        }
        filled
    }

    #[inline(always)]
    fn pack_each<const ROWS: bool>(&mut self, tokens: &[Token], mut filled: Filled) -> Filled {
        for &token in tokens {
            let is_literal = usize::from(token & LITERAL != 0);
            let place = &mut self.codes[filled.codes..][..2];
            place[0] = ESCAPE;
            place[is_literal] = (token >> 8) as u8;
            let is_mark = usize::from(ROWS && token & SEPARATOR != 0);
            if ROWS {
                self.marks[filled.marks] = filled.codes as u16;
                filled.marks += is_mark;
            }
            filled.codes += (1 + is_literal) & is_mark.wrapping_sub(1);
        }
        filled
    }
}
