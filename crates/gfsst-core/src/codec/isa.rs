//! Which vector instructions this CPU has.

use std::sync::OnceLock;

static DEFAULT: OnceLock<Isa> = OnceLock::new();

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
    /// The name of every set that has code of its own, on any architecture.
    #[cfg(test)]
    pub(super) const NAMES: [&str; 3] = ["avx512", "avx2", "portable"];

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

    /// Its name on a command line.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            Kind::Portable => "portable",
        }
    }

    /// Makes the whole process use this set, for a benchmark. It is too late once one is in use.
    pub fn make_default(self) -> bool {
        DEFAULT.set(self).is_ok()
    }

    /// The fastest set, unless another was made the default.
    pub(super) fn current() -> Self {
        *DEFAULT.get_or_init(|| Self::supported().next().unwrap_or(Self(Kind::Portable)))
    }

    pub(super) fn kind(self) -> Kind {
        self.0
    }
}
