//! Turns the `SIGBUS` of a mapped file that has lost a page into an error that can be reported.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// The addresses of the watched map, from the start of its first page.
static START: AtomicUsize = AtomicUsize::new(0);
static END: AtomicUsize = AtomicUsize::new(0);
static HAS_FAULTED: AtomicBool = AtomicBool::new(false);

/// Until [`unwatch`], which must come before it is unmapped, a fault in `map` turns it to zeros.
pub fn watch(map: &memmap2::Mmap) {
    // SAFETY: this only reads a setting.
    let page_len = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let start = map.as_ptr().addr();
    START.store(start - start % page_len, SeqCst);
    END.store(start + map.len(), SeqCst);
}

pub fn unwatch() {
    END.store(0, SeqCst);
    HAS_FAULTED.store(false, SeqCst);
}

pub fn has_faulted() -> bool {
    HAS_FAULTED.load(SeqCst)
}

/// Makes `address` readable if it is in the watched map, and returns whether it did.
pub(super) fn mend(address: usize) -> bool {
    let map = START.load(SeqCst)..END.load(SeqCst);
    if !map.contains(&address) {
        return false;
    }
    HAS_FAULTED.store(true, SeqCst);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the range is that of a live read-only map, which its owner unmaps as a whole.
    let zeros =
        unsafe { libc::mmap(map.start as *mut c_void, map.len(), libc::PROT_READ, flags, -1, 0) };
    zeros != libc::MAP_FAILED
}
