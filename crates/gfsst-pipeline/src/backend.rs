//! The choice between the CPU and the GPU.

/// Where work on host memory runs. The output is the same on all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The GPU if there is one and the input repays the transfer; otherwise the CPU.
    #[default]
    Auto,
    /// The CPU. The CUDA driver is never loaded.
    Cpu,
    /// The first GPU. Making a context fails if there is none.
    Gpu,
}
