//! What the AVX-512 encoder and decoder share.

use std::arch::x86_64::*;

use bytemuck::{Pod, Zeroable, must_cast};

use crate::codebook::{Codebook, MAX_SYMBOL_LEN};

/// Bytes in a vector.
pub const WIDTH: usize = 64;

/// The constant vector whose byte `i` is the low byte of the expression.
macro_rules! bytes_by {
    (|$i:ident| $byte:expr) => {
        const {
            let (mut bytes, mut $i) = ([0u8; 64], 0);
            while $i < bytes.len() {
                bytes[$i] = $byte as u8;
                $i += 1;
            }
            bytemuck::must_cast::<_, std::arch::x86_64::__m512i>(bytes)
        }
    };
}
pub(crate) use bytes_by;

/// A function from bytes to bytes, applied to a vector at a time.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct ByteMap(pub [__m512i; 4]);

impl ByteMap {
    #[inline]
    pub fn new(values: [u8; 256]) -> Self {
        must_cast(values)
    }

    #[inline]
    #[target_feature(enable = "avx512bw,avx512vbmi")]
    pub fn get(&self, keys: __m512i) -> __m512i {
        // Each permute covers 128 keys, and leaves the other bytes as they are.
        let high = _mm512_movepi8_mask(keys);
        let half_done = _mm512_mask2_permutex2var_epi8(self.0[0], keys, !high, self.0[1]);
        _mm512_mask2_permutex2var_epi8(self.0[2], half_done, high, self.0[3])
    }
}

/// For each byte of a symbol, its value by code.
#[target_feature(enable = "avx512bw,avx512vbmi")]
pub fn planes(book: &Codebook) -> [ByteMap; MAX_SYMBOL_LEN] {
    let mut planes = [[0u64; 32]; MAX_SYMBOL_LEN];
    for (group, &words) in book.words().as_chunks::<8>().0.iter().enumerate() {
        let by_byte = _mm512_permutexvar_epi8(bytes_by!(|i| i % 8 * 8 + i / 8), must_cast(words));
        for (plane, bytes) in planes.iter_mut().zip(must_cast::<_, [u64; 8]>(by_byte)) {
            plane[group] = bytes;
        }
    }
    must_cast(planes)
}

/// A mask of the first `count` bytes of a vector, or of all.
#[inline]
#[target_feature(enable = "bmi2")]
pub fn low_bits(count: usize) -> u64 {
    _bzhi_u64(u64::MAX, count.min(WIDTH) as u32)
}

/// The start of `bytes`, padded with zeros.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
pub fn load_prefix(bytes: &[u8]) -> __m512i {
    // SAFETY: the load touches only the bytes in the mask, which are in the slice.
    unsafe { _mm512_maskz_loadu_epi8(low_bits(bytes.len()), bytes.as_ptr().cast()) }
}
