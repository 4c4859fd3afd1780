//! Damaged frames, which the device must judge exactly as the CPU does.

use anyhow::{Result, ensure};
use gfsst_core::{CompressOptions, Compressor, Error, decompress};
use gfsst_testkit::{Index, mutate, noise, reseal_frames, text, unusual_files};

use crate::gpu::{Device, unaligned};

/// Tries `cases` files.
pub fn cross(device: &Device, cases: usize) -> Result<()> {
    let input = [text(1, 9000), noise(2, 2048), text(3, 3000)].concat();
    let options = CompressOptions::default().with_segment_size(5000);
    let mut files = vec![Compressor::new(&options)?.compress(&input)?];
    let short = unusual_files().into_iter().filter(|example| example.decoded.len() < 100_000);
    files.extend(short.map(|example| example.file));

    let mut read = unaligned::reader(device.clone())?;
    let (mut rng, mut rejected) = (fastrand::Rng::with_seed(1), 0);
    for case in 0..cases {
        let mut file = files[if case % 2 == 0 { 0 } else { rng.usize(..files.len()) }].clone();
        mutate(&mut rng, &mut file);
        // With its checksums put right, damage reaches the checks behind them.
        match rng.u8(..8) {
            0 => file.truncate(rng.usize(..file.len())),
            1 | 2 => {}
            3 | 4 => reseal_frames(&mut file, Index::Keep),
            _ => reseal_frames(&mut file, Index::Rebuild),
        }
        let found = match read(&file) {
            Ok(bytes) => Ok(bytes),
            Err(error) => Err(error.downcast::<Error>()?),
        };
        let expected = decompress(&file);
        let (on_gpu, on_cpu) = (found.as_ref().err(), expected.as_ref().err());
        ensure!(found == expected, "case {case}: {on_gpu:?} on the GPU, {on_cpu:?} on the CPU");
        rejected += usize::from(expected.is_err());
    }
    ensure!(rejected > 0, "none of the {cases} files was invalid");
    Ok(())
}
