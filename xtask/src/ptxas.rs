//! What each kernel needs of a GPU, according to NVIDIA's assembler.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::nvrtc::NamedFile;
use crate::wheels;

/// The limits of one streaming multiprocessor.
pub struct Architecture {
    pub name: &'static str,
    shared_bytes: u64,
    warps: u64,
    blocks: u64,
}

/// The H100's and the RTX 4090's.
const ARCHITECTURES: [Architecture; 2] = [
    Architecture { name: "sm_90", shared_bytes: 228 << 10, warps: 64, blocks: 32 },
    Architecture { name: "sm_89", shared_bytes: 100 << 10, warps: 48, blocks: 24 },
];

/// One kernel on one architecture.
pub struct Resources {
    pub kernel: String,
    pub architecture: &'static Architecture,
    pub threads: u64,
    pub registers: u64,
    pub shared_bytes: u64,
    pub stack_bytes: u64,
    pub spill_bytes: u64,
}

impl Resources {
    /// How many of the kernel's warps fit on a multiprocessor at once.
    pub fn resident_warps(&self) -> u64 {
        let limits = self.architecture;
        let block_warps = self.threads.div_ceil(32);
        // Each of four schedulers has 16,384 registers, and gives them to warps 256 at a time.
        let register_warps = 4 * (16_384 / (32 * self.registers.max(1)).next_multiple_of(256));
        // The driver takes 1 KiB of shared memory for each block.
        let shared_blocks = limits.shared_bytes / (self.shared_bytes + 1024).next_multiple_of(128);
        let blocks = register_warps.min(limits.warps) / block_warps;
        block_warps * blocks.min(shared_blocks).min(limits.blocks)
    }
}

/// Assembles `modules`, which lie in `folder`, for each architecture.
pub fn resources(sh: &Shell, folder: &str, modules: &[NamedFile]) -> Result<Vec<Resources>> {
    let ptxas = wheels::PTXAS.fetch(sh)?;
    let mut all = Vec::new();
    for module in modules {
        for architecture in &ARCHITECTURES {
            let (name, file) = (architecture.name, &module.name);
            let output = cmd!(sh, "{ptxas} -v --gpu-name {name} -o /dev/null {folder}/{file}")
                .ignore_status()
                .output()?;
            let report = String::from_utf8(output.stderr)?;
            ensure!(output.status.success(), "{file} does not assemble for {name}:\n{report}");
            all.extend(parse(&report, &module.text, architecture)?);
        }
    }
    all.sort_by(|a, b| a.kernel.cmp(&b.kernel));
    Ok(all)
}

fn parse(report: &str, ptx: &str, architecture: &'static Architecture) -> Result<Vec<Resources>> {
    let parse_kernel = |entry: &str| {
        let kernel = entry.split('\'').next().unwrap_or_default();
        let threads = launch_bound(ptx, kernel)
            .with_context(|| format!("{kernel} declares no __launch_bounds__"))?;
        Ok(Resources {
            kernel: kernel.to_owned(),
            architecture,
            threads,
            registers: total(entry, " registers"),
            shared_bytes: total(entry, " bytes smem"),
            stack_bytes: total(entry, " bytes stack frame"),
            spill_bytes: total(entry, " bytes spill stores") + total(entry, " bytes spill loads"),
        })
    };
    report.split("Compiling entry function '").skip(1).map(parse_kernel).collect()
}

fn launch_bound(ptx: &str, kernel: &str) -> Option<u64> {
    let signature = ptx.split_once(&format!(".entry {kernel}("))?.1.split_once('{')?.0;
    signature.split_once(".maxntid")?.1.split(',').next()?.trim().parse().ok()
}

/// The sum of the numbers that stand just before `unit`: a kernel's, and its callees'.
fn total(text: &str, unit: &str) -> u64 {
    let number = |(at, _)| text[..at].rsplit(' ').next()?.parse::<u64>().ok();
    text.match_indices(unit).filter_map(number).sum()
}

pub fn print_table(kernels: &[Resources]) {
    println!("{:28} target  threads  registers  shared B  stack B  spill B  warps/SM", "kernel");
    for kernel in kernels {
        println!(
            "{:28} {:6}  {:7}  {:9}  {:8}  {:7}  {:7}  {:8}",
            kernel.kernel,
            kernel.architecture.name,
            kernel.threads,
            kernel.registers,
            kernel.shared_bytes,
            kernel.stack_bytes,
            kernel.spill_bytes,
            kernel.resident_warps()
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = ".visible .entry pack(\n.param .b8 p[8]\n)\n.maxntid 128, 1, 1\n{\n}";
    const REPORT: &str = "\
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'pack' for 'sm_90'
ptxas info    : Function properties for pack
    16 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads
ptxas info    : Used 56 registers, 32768 bytes smem, 536 bytes cmem[0]";

    #[test]
    fn reads_a_report() {
        let kernel = parse(REPORT, PTX, &ARCHITECTURES[0]).unwrap().remove(0);
        assert_eq!((&*kernel.kernel, kernel.threads, kernel.registers), ("pack", 128, 56));
        assert_eq!((kernel.shared_bytes, kernel.stack_bytes, kernel.spill_bytes), (32_768, 16, 12));
    }

    #[test]
    fn the_tightest_limit_sets_the_resident_warps() {
        let kernel = || parse(REPORT, PTX, &ARCHITECTURES[0]).unwrap().remove(0);
        assert_eq!(kernel().resident_warps(), 24);
        assert_eq!(Resources { architecture: &ARCHITECTURES[1], ..kernel() }.resident_warps(), 12);
        assert_eq!(Resources { shared_bytes: 0, ..kernel() }.resident_warps(), 36);
        assert_eq!(Resources { shared_bytes: 0, registers: 16, ..kernel() }.resident_warps(), 64);
    }
}
