//! NVIDIA's tools and libraries, fetched from their Python wheels into the target folder.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// One file of a pinned wheel.
pub struct WheelFile {
    pub requirement: &'static str,
    path: &'static str,
}

/// This version emits PTX 8.0, which drivers load from 525 on.
pub const NVRTC: WheelFile = WheelFile {
    requirement: "nvidia-cuda-nvrtc-cu12==12.0.140",
    path: "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
};

pub const PTXAS: WheelFile = WheelFile {
    requirement: "nvidia-cuda-nvcc-cu12==12.0.140",
    path: "nvidia/cuda_nvcc/bin/ptxas",
};

/// Its licence allows use, but no redistribution on its own.
pub const NVCOMP: WheelFile = WheelFile {
    requirement: "nvidia-libnvcomp-cu13==6.0.0.12",
    path: "nvidia/libnvcomp/lib64/libnvcomp.so.6",
};

pub const NVCOMP_LICENCE: WheelFile = WheelFile { path: "nvidia/libnvcomp/LICENSE", ..NVCOMP };

impl WheelFile {
    /// The file's path, after installing its wheel if need be.
    pub fn fetch(&self, sh: &Shell) -> Result<PathBuf> {
        let requirement = self.requirement;
        let folder = crate::target_dir()?.join("wheels").join(requirement.replace("==", "-"));
        let file = folder.join(self.path);
        if !file.exists() {
            cmd!(sh, "python3 -m pip install --quiet --no-deps --no-compile --upgrade")
                .args(["--only-binary=:all:", requirement, "--target"])
                .arg(&folder)
                .env("PIP_ROOT_USER_ACTION", "ignore")
                .run()
                .with_context(|| format!("cannot fetch {requirement} with Python 3's pip"))?;
        }
        Ok(file)
    }
}
