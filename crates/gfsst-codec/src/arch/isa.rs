//! Which vector instructions this CPU has.

use std::sync::OnceLock;

static DEFAULT: OnceLock<Isa> = OnceLock::new();

/// A set of instructions. Holding one proves that the CPU supports it.
#[derive(Clone, Copy, Debug)]
pub struct Isa(IsaKind);

/// The sets that have code of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IsaKind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

impl Isa {
    /// The name of every set that has code of its own, on any architecture.
    #[cfg(test)]
    pub(crate) const NAMES: [&str; 4] = ["avx512", "avx2", "neon", "portable"];

    /// Every set that this CPU supports, fastest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            has!(
                "avx512bw",
                "avx512vl",
                "avx512vpopcntdq",
                "avx512vbmi",
                "avx512vbmi2",
                "gfni",
                "bmi1",
                "bmi2",
                "popcnt"
            )
            .then_some(IsaKind::Avx512),
            #[cfg(target_arch = "x86_64")]
            has!("avx2", "bmi1", "bmi2", "popcnt").then_some(IsaKind::Avx2),
            // The NEON paths take the first byte of a lane for its lowest.
            #[cfg(target_arch = "aarch64")]
            (cfg!(target_endian = "little") && std::arch::is_aarch64_feature_detected!("neon"))
                .then_some(IsaKind::Neon),
            Some(IsaKind::Portable),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    /// Its name on a command line.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            IsaKind::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            IsaKind::Neon => "neon",
            IsaKind::Portable => "portable",
        }
    }

    /// Makes the whole process use this set, for a benchmark. It is too late once one is in use.
    pub fn make_default(self) -> bool {
        DEFAULT.set(self).is_ok()
    }

    /// The fastest set, unless another was made the default.
    pub(crate) fn current() -> Self {
        *DEFAULT.get_or_init(|| Self::supported().next().unwrap_or(Self(IsaKind::Portable)))
    }

    pub(crate) fn kind(self) -> IsaKind {
        self.0
    }
}

/// Runs `work`, compiled for this CPU's population count and vectors as far as it is inlined.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if Isa::current().kind() != IsaKind::Portable {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: an `Isa` proves the CPU's support, and each set but the portable one has these.
        return unsafe { with_avx2(work) };
    }
    work()
}
