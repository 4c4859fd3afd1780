//! Ends the command with a message and an exit code where a want of memory would abort it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::{io, panic};

use super::end;

/// A thread that starts takes memory past the allocator, and panics or aborts if there is none.
pub(super) fn fail_if_just_refused() {
    if io::Error::last_os_error().kind() == io::ErrorKind::OutOfMemory {
        end::fail(format_args!("out of memory"));
    }
}

pub(super) fn catch_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        fail_if_just_refused();
        report(panic);
    }));
}

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

struct Reporting;

// SAFETY: every call goes to the system's allocator unchanged, and none unwinds.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that this needs.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        granted(unsafe { System.realloc(memory, layout, size) }, size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn granted(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        let error = gfsst_pipeline::Error::OutOfMemory { requested: size as u64 };
        end::fail(format_args!("{error}"));
    }
    memory
}
