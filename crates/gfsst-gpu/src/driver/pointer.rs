//! What the driver knows about an address.

use std::ops::Range;

use cudarc::driver::sys::CUmemorytype::CU_MEMORYTYPE_HOST;
use cudarc::driver::sys::CUpointer_attribute::*;
use gfsst_core::Result;

use super::{Gpu, call};

/// Memory that the driver has allocated or registered.
#[derive(PartialEq, Eq)]
pub struct Region {
    pub device: usize,
    is_on_host: bool,
    addresses: Range<u64>,
}

impl Region {
    /// The region that holds `address`, if there is one.
    ///
    /// The driver's other queries fail on ordinary memory, and `compute-sanitizer` reports every
    /// failed call as an error of the program. This one succeeds, and gives zeros.
    pub fn at(address: u64) -> Result<Option<Self>> {
        let (mut kind, mut device, mut start, mut len) = (0_u32, 0_i32, 0_u64, 0_usize);
        let attributes = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let places = [
            (&raw mut kind).cast(),
            (&raw mut device).cast(),
            (&raw mut start).cast(),
            (&raw mut len).cast(),
        ];
        // SAFETY: each place is a local of its attribute's type, and the address is only looked up.
        unsafe { call!(cuPointerGetAttributes(4, attributes.as_ptr(), places.as_ptr(), address)) }?;
        Ok((kind != 0).then(|| Self {
            device: device.max(0) as usize,
            is_on_host: kind == CU_MEMORYTYPE_HOST as u32,
            addresses: start..start.saturating_add(len as u64),
        }))
    }
}

impl Gpu {
    /// Whether all of `bytes` are in one piece of pinned memory, whoever allocated or registered it.
    pub fn is_pinned(&self, bytes: &[u8]) -> bool {
        let region_of = |byte: &u8| Region::at(std::ptr::from_ref(byte) as u64).ok().flatten();
        let is_pinned = || {
            let first = region_of(bytes.first()?).filter(|region| region.is_on_host)?;
            // The driver refuses a copy that spans two pieces.
            Some(first == region_of(bytes.last()?)?)
        };
        self.enter(|| Ok(is_pinned())) == Ok(Some(true))
    }

    /// Whether the driver allocated all `len` bytes at `address`.
    pub(super) fn is_allocated(self, mut address: u64, len: usize) -> Result<bool> {
        let Some(end) = address.checked_add(len as u64) else { return Ok(false) };
        self.enter(|| {
            // Memory that its owner mapped piece by piece may be reported in pieces.
            while address < end {
                match Region::at(address)? {
                    Some(region) if region.addresses.end > address => {
                        address = region.addresses.end
                    }
                    _ => return Ok(false),
                }
            }
            Ok(true)
        })
    }
}
