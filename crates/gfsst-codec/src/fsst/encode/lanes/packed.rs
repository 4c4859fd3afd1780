//! The buffer that tokens are packed into.

use bytemuck::Zeroable;

use super::parse::MAX_LANE_LEN;

/// Room past the end for stores that are wider than they need be.
const SLACK: usize = 64;

/// The codes of one lane.
#[derive(Zeroable)]
pub struct Packed {
    pub codes: [u8; 2 * MAX_LANE_LEN + SLACK],
    pub marks: [u16; MAX_LANE_LEN + SLACK],
}

/// How much of a [`Packed`] is filled.
#[derive(Clone, Copy, Default)]
pub struct Filled {
    pub codes: usize,
    pub marks: usize,
}
