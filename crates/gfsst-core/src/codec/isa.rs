//! Which vector instructions this CPU has.

/// A set of instructions. Holding one proves that the CPU supports it.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Kind);

/// The sets that have code of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Isa {
    /// Every set that this CPU supports, fastest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            has!("avx512bw", "avx512vbmi", "avx512vbmi2", "gfni", "bmi1", "bmi2", "popcnt")
                .then_some(Kind::Avx512),
            #[cfg(target_arch = "x86_64")]
            has!("avx2", "bmi1", "bmi2", "popcnt").then_some(Kind::Avx2),
            Some(Kind::Portable),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    pub(super) fn best() -> Self {
        Self::supported().next().unwrap_or(Self(Kind::Portable))
    }

    pub(super) fn kind(self) -> Kind {
        self.0
    }
}
