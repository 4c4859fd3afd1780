//! What `Auto` expects the GPU to save, in seconds. Negative where it would lose.
//!
//! The figures are in seconds and bytes, and need only be right within a factor of two.

use gfsst_codec::compress::plan::Recipe;
use gfsst_codec::geometry::BLOCK_LEN;
use gfsst_codec::pool::Pool;

use crate::Level;

/// What one CPU thread encodes in a second.
const ENCODE_RATE: f64 = 1.7e9;
/// What one CPU thread decodes in a second.
const DECODE_RATE: f64 = 5e9;
/// Raw bytes that one thread moves through pinned memory in a second, their stored form included.
const STAGING_RATE: f64 = 6e9;
/// PCIe 4.0 with 16 lanes.
const BUS_RATE: f64 = 20e9;
const CALL_TIME: f64 = 200e-6;
/// The GPU trains about this many tables at once, in [`DEVICE_TRAINING_TIME`].
const DEVICE_TABLES: usize = 100;
const DEVICE_TRAINING_TIME: f64 = 250e-6;
/// The input whose tables the CPU trains together for the GPU, at [`Level::Best`].
const HOST_PLAN_LEN: usize = 64 << 20;
/// Starting the driver and pinning buffers.
const DRIVER_START_TIME: f64 = 0.5;
/// What the first call costs. The driver compiles the PTX of the kernels that it needs, and only
/// sometimes finds them in its cache: a container or a batch job usually starts with none.
pub const COMPRESSION_START_TIME: f64 = DRIVER_START_TIME + 0.7;
pub const DECOMPRESSION_START_TIME: f64 = DRIVER_START_TIME + 0.4;

/// For inputs of `lens`.
pub fn compression(recipe: &Recipe, pool: &Pool, lens: impl Iterator<Item = usize>) -> f64 {
    let (len, tables) = lens.fold((0_usize, 0), |(total, tables), len| {
        (total.saturating_add(len), tables + len.div_ceil(recipe.window_len))
    });
    let encoding = coding(len, ENCODE_RATE, pool);
    if recipe.table.is_some() || tables == 0 {
        return encoding;
    }
    let table_len = len / tables;
    let table_time = match recipe.level {
        Level::Fast => 0.2e-3,
        Level::Best => 35e-3,
        _ => 0.7e-3,
    } * (table_len as f64 / BLOCK_LEN as f64).min(1.0);
    let on_threads = |at_once: usize| tables.div_ceil(pool.width(at_once)) as f64 * table_time;
    let with_gpu = match recipe.level {
        Level::Best => on_threads(tables.min(HOST_PLAN_LEN / table_len)),
        // Training hides behind the next round's upload, unless it takes longer.
        _ => tables.div_ceil(DEVICE_TABLES) as f64 * DEVICE_TRAINING_TIME,
    };
    encoding + on_threads(tables) - with_gpu
}

/// For `len` raw bytes.
pub fn decompression(pool: &Pool, len: usize) -> f64 {
    coding(len, DECODE_RATE, pool)
}

fn coding(len: usize, cpu_rate: f64, pool: &Pool) -> f64 {
    let (len, threads) = (len as f64, pool.width(len / (4 * BLOCK_LEN)) as f64);
    len / (cpu_rate * threads) - len / BUS_RATE.min(STAGING_RATE * threads) - CALL_TIME
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CompressOptions, SymbolTable};

    fn gpu_pays(options: CompressOptions, threads: usize, lens: &[usize]) -> bool {
        let (recipe, pool) = Recipe::new(&options.with_threads(threads)).unwrap();
        compression(&recipe, &pool, lens.iter().copied()) > 0.0
    }

    #[test]
    fn the_gpu_pays_only_for_large_input_on_few_threads() {
        let fast = || CompressOptions::default().with_level(Level::Fast);
        assert!(gpu_pays(fast(), 2, &[1 << 30]));
        assert!(!gpu_pays(fast(), 1, &[64 << 10]));
        assert!(!gpu_pays(fast(), 32, &[1 << 30]));
        assert!(decompression(&Pool::new(8).unwrap(), 1 << 30) < 0.0);
    }

    #[test]
    fn starting_is_repaid_only_by_input_that_also_repays_compiling_the_kernels() {
        let (recipe, pool) = Recipe::new(&CompressOptions::default().with_threads(1)).unwrap();
        let repays = |len| compression(&recipe, &pool, [len].into_iter()) >= COMPRESSION_START_TIME;
        assert!(!repays(2 << 30) && repays(4 << 30));
    }

    #[test]
    fn training_counts_for_the_backend_that_does_it() {
        let at = |level| CompressOptions::default().with_level(level);
        let ready = at(Level::Default).with_table(SymbolTable::from_symbols(["a"]).unwrap());
        let pages = [64 << 10; 1024];
        assert!(gpu_pays(at(Level::Default), 32, &pages));
        assert!(!gpu_pays(ready, 32, &pages));
        assert!(!gpu_pays(at(Level::Best), 32, &pages));
        assert!(gpu_pays(at(Level::Default), 8, &[1 << 30]));
        assert!(!gpu_pays(at(Level::Best), 8, &[1 << 30]));
    }
}
