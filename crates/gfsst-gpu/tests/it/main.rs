//! The device-resident API against the CPU: on a GPU if there is one, and else on the emulator.

mod allocator;
mod building;
mod capture;
#[cfg(feature = "cudarc-0-19")]
mod cudarc_interop;
mod frames;
mod memory;
mod queued;
mod readme;
mod records;
mod resources;
mod rows;
mod shaping;
mod strings;
mod training;
mod warm;
mod workload;

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{DeviceBuffer, Gpu, SymbolTable};

/// What fills an output before a call, to show which bytes it wrote.
const UNTOUCHED: u8 = 0xA5;

fn gpu() -> Gpu {
    gfsst_emulator::install();
    Gpu::new(0).unwrap()
}

/// Runs `test` with the kernels for small input, and again with those for input that fills a card.
fn with_each_spread(mut test: impl FnMut(Spread)) {
    for spread in [Spread::Fine, Spread::Coarse] {
        force_spread(Some(spread));
        test(spread);
    }
    force_spread(None);
}

/// `bytes` after `skew` others, in an allocation that ends where they do.
fn upload(bytes: &[u8], skew: usize) -> DeviceBuffer {
    DeviceBuffer::from_host(gpu(), &[&vec![UNTOUCHED; skew], bytes].concat()).unwrap()
}

/// Words, with now and then a stray byte or a run of 255s.
fn text(seed: u64, len: usize) -> Vec<u8> {
    let words = "harbour north quay 12 crane berth loading overdue a of tide pilot, ledger. 0x7f";
    let words: Vec<_> = words.split(' ').collect();
    let (mut rng, mut text) = (Rng::with_seed(seed), Vec::new());
    while text.len() < len {
        match rng.u32(..400) {
            0 => text.extend(std::iter::repeat_n(0xFF, rng.usize(1..=70))),
            1..8 => text.push(rng.u8(..)),
            _ => text.extend(words[rng.usize(..words.len())].bytes().chain([b' '])),
        }
    }
    text.truncate(len);
    text
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn table<S: AsRef<[u8]>>(symbols: impl IntoIterator<Item = S>) -> SymbolTable {
    SymbolTable::from_symbols(symbols).unwrap()
}

/// Pieces of `text` in no order, with repeats and hash collisions.
fn foreign_table(seed: u64, text: &[u8]) -> SymbolTable {
    let mut rng = Rng::with_seed(seed);
    table((0..255).map(|_| &text[rng.usize(..text.len() - 8)..][..rng.usize(1..=8)]))
}
