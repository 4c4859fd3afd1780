//! Tells escapes from literals in a whole vector of codes at once.

const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;

/// A bit for each code.
pub struct Escapes {
    /// Bytes of 255 that announce a literal.
    pub markers: u64,
    pub literals: u64,
}

impl Escapes {
    /// Sorts out the bytes of 255 in `all_ones`. `carry` is 1 if the first code is a literal, else 0.
    ///
    /// In a run of 255s markers and literals alternate. The subtraction flips the pattern of
    /// `ODD_BITS` through each run that starts on the wrong foot.
    #[inline(always)]
    pub fn new(all_ones: u64, carry: u64) -> Self {
        let runs = all_ones & !carry;
        let markers = ((runs << 1 | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS) & runs;
        Self { markers, literals: markers << 1 | carry }
    }
}
