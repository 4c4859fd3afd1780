//! The `survey` command: all that is worth running on a borrowed GPU, in under five minutes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::gpu::{Device, nvcomp};

const SANITIZERS: [&str; 2] = ["compute-sanitizer", "/usr/local/cuda/bin/compute-sanitizer"];

/// The arguments of `gfsst-bench survey`.
#[derive(clap::Args)]
pub struct SurveyArgs {
    /// The folder for logs, JSON and the plot
    #[arg(short, long, default_value = "results", value_name = "DIR")]
    output: PathBuf,
    /// How much to compress on the GPU
    #[arg(long, default_value = "2GB")]
    size: String,
}

/// A run of this program in a process of its own, so that a crash spoils no other.
struct Step {
    name: &'static str,
    /// The limits add up to less than five minutes.
    limit_seconds: u32,
    /// What it runs under.
    wrapper: String,
    arguments: String,
}

impl SurveyArgs {
    /// Runs every step, and fails afterwards if any did.
    pub fn run(&self) -> Result<()> {
        let device = Device::open()?;
        fs::create_dir_all(&self.output)
            .with_context(|| format!("cannot make {}", self.output.display()))?;
        let step = |name, limit_seconds, arguments: &str| Step {
            name,
            limit_seconds,
            wrapper: String::new(),
            arguments: arguments.replace("SIZE", &self.size),
        };
        let gpu = "bench --backend gpu --size SIZE -n 5 --level fast,default,best --suite gpu,gpu-host,gpu-rows";
        let mut steps = vec![
            step("validate", 35, "validate"),
            step("gpu", 115, &format!("{gpu} --json gpu.json")),
            step("phases", 40, "bench --backend gpu --size SIZE --level fast"),
            step("cpu", 25, "bench --backend cpu --size 16MiB -n 5 --json cpu.json"),
        ];
        let works = |program: &&str| Command::new(program).arg("--version").output().is_ok();
        match SANITIZERS.into_iter().find(works) {
            Some(sanitizer) => {
                steps.extend(["memcheck", "racecheck", "synccheck"].map(|tool| Step {
                    wrapper: format!("{sanitizer} --tool {tool} --error-exitcode 1"),
                    ..step(tool, 25, "validate --quick")
                }))
            }
            None => println!("compute-sanitizer is absent: it is not installed"),
        }

        let mut failed = Vec::new();
        for step in &steps {
            if !step.run(&self.output)? {
                failed.push(step.name);
            }
        }
        println!("The results for {} are in {}.", device.name(), self.output.display());
        ensure!(failed.is_empty(), "these steps failed or ran out of time: {}", failed.join(", "));
        Ok(())
    }
}

impl Step {
    fn run(&self, folder: &Path) -> Result<bool> {
        println!("== {}: gfsst-bench {}", self.name, self.arguments);
        let program = env::current_exe()?;
        let beside = || OsString::from(program.with_file_name(nvcomp::FILE_NAME));
        let log_path = folder.join(self.name).with_extension("txt");
        let log = fs::File::create(&log_path)?;
        let status = Command::new("timeout")
            .args(["--kill-after=1", &self.limit_seconds.to_string()])
            .args(self.wrapper.split_whitespace())
            .arg(&program)
            .args(self.arguments.split_whitespace())
            .env(nvcomp::PATH_VARIABLE, env::var_os(nvcomp::PATH_VARIABLE).unwrap_or_else(beside))
            .current_dir(folder)
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .context("cannot run `timeout`")?;
        println!("{}== {}: {status}\n", String::from_utf8_lossy(&fs::read(log_path)?), self.name);
        Ok(status.success())
    }
}
