//! Which vector instructions this CPU has.

/// A set of instructions. Holding one proves that the CPU supports it.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Kind);

/// The sets that have code of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Portable,
}

impl Isa {
    /// Every set that this CPU supports, fastest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        [Self(Kind::Portable)].into_iter()
    }

    pub fn best() -> Self {
        Self::supported().next().unwrap_or(Self(Kind::Portable))
    }

    pub fn kind(self) -> Kind {
        self.0
    }
}
