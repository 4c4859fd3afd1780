//! The one option that training reads.

/// How much work goes into symbol tables. Encoding and decoding are as fast at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// The least training, and one table for each segment size of input.
    Fast,
    /// Refined tables, and a new one where the data changes character.
    #[default]
    Default,
    /// The smallest output, at many times the training time.
    Best,
}
