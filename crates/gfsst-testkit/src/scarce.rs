//! An allocator that counts what each thread takes, and holds large requests to a budget on demand.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fmt::Debug;

/// Smaller requests are free. Working memory may be larger, so a call runs once with no budget.
const LARGE: usize = 96 << 10;

thread_local! {
    /// What this thread may still take, if there is a limit.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    /// By how much its last refused request went over.
    static SHORTFALL: Cell<usize> = const { Cell::new(0) };
    static ALLOCATED: Cell<Allocated> = const { Cell::new(Allocated { total: 0, held: 0 }) };
}

/// Bytes that a thread has asked for.
#[derive(Clone, Copy, Debug)]
pub struct Allocated {
    /// In all requests. A block that grows counts in full each time, since it may be copied.
    pub total: usize,
    /// Less those that it has freed.
    pub held: isize,
}

/// Runs `call`, and says what it has allocated on this thread.
pub fn measure_memory<T>(call: impl FnOnce() -> T) -> (T, Allocated) {
    let before = ALLOCATED.get();
    let result = call();
    let Allocated { total, held } = ALLOCATED.get();
    (
        result,
        Allocated { total: total.wrapping_sub(before.total), held: held.wrapping_sub(before.held) },
    )
}

/// The global allocator of a test binary that calls [`refuse_each`] or [`measure_memory`].
pub struct Scarce;

// SAFETY: a request fails, or goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Scarce {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !grants(0, layout.size()) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !grants(layout.size(), size) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.realloc(memory, layout, size) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        grants(layout.size(), 0);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Charges a block's change from one size to another, unless that is over the budget.
fn grants(from: usize, to: usize) -> bool {
    let is_granted = fits_budget(from, to);
    if is_granted {
        let Allocated { total, held } = ALLOCATED.get();
        let held = held.wrapping_add(to as isize - from as isize);
        ALLOCATED.set(Allocated { total: total.wrapping_add(to), held });
    }
    is_granted
}

fn fits_budget(from: usize, to: usize) -> bool {
    let Some(left) = LEFT.get().filter(|_| !std::thread::panicking()) else { return true };
    let [from, to] = [from, to].map(|size| if size < LARGE { 0 } else { size });
    match (left + from).checked_sub(to) {
        Some(left) => LEFT.set(Some(left)),
        None => SHORTFALL.set(to - from - left),
    }
    to <= left + from
}

/// Runs `call` with no memory to spare, then with just enough for the request that failed, and so on.
///
/// Each run must fail saying so, until one succeeds. An allocation that cannot fail aborts the test.
#[track_caller]
pub fn refuse_each<T, E: Debug + ToString>(mut call: impl FnMut() -> Result<T, E>) {
    call().unwrap();
    let mut budget = 0;
    loop {
        LEFT.set(Some(budget));
        let result = call();
        LEFT.set(None);
        let Err(error) = result else { return assert!(budget > 0, "the call needs no memory") };
        assert!(error.to_string().starts_with("out of memory"), "{error:?}");
        budget += SHORTFALL.get();
    }
}
