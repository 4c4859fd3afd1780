//! The `once` command: a single call on the GPU, so that a profiler sees nothing else.

use anyhow::Result;

use crate::data::DataArgs;
use crate::gpu::{Device, Workload};

/// The arguments of `gfsst-bench once`.
#[derive(clap::Args)]
pub struct OnceArgs {
    #[command(flatten)]
    workload: Workload,
    #[command(flatten, next_help_heading = "Data")]
    data: DataArgs,
    /// Make a call to warm up, and then one between cuProfilerStart and cuProfilerStop
    #[arg(long, help_heading = "Options")]
    warm: bool,
}

impl OnceArgs {
    /// The CPU prepares the call's input and checks its output.
    pub fn run(&self) -> Result<()> {
        let device = Device::open()?;
        for data in self.data.load()? {
            let task = self.workload.task(&data)?;
            let mut call = task.load(&device)?;
            call.run()?;
            if self.warm {
                device.profile(|| call.run())?;
            }
            call.check()?;
            let (name, layout) = (&data.name, &task.layout);
            println!(
                "{name}: {layout}; {} raw bytes, {} compressed; same as the CPU's",
                task.len, task.sizes.1
            );
        }
        Ok(())
    }
}
