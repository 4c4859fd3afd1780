//! Arrow's C device arrays, as another library would make and read them.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaContext, result};
use fastrand::Rng;
use gfsst_gpu::{ArrowDeviceArray, DeviceBuffer, Error, OwnedStream, Result, Selection, Stream};
use gfsst_strings::{Bitmap, Options, Predicate, Strings};
use gfsst_testkit::{Rows, sentences};

use super::{Uploaded, bitmap, encode, random_column, rows_of};
use crate::{gpu, upload};

/// The struct of the specification, with its `ArrowArray` written out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Foreign {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const u64,
    children: usize,
    dictionary: usize,
    release: Option<unsafe extern "C" fn(*mut Foreign)>,
    private_data: usize,
    device_id: i64,
    device_type: i32,
    sync_event: *const *mut c_void,
    reserved: [i64; 3],
}

static RELEASES: AtomicUsize = AtomicUsize::new(0);

impl Foreign {
    /// An array of `length` items from `offset` in `buffers`, with nothing to free.
    pub fn new(buffers: &[u64], offset: usize, length: usize) -> Self {
        extern "C" fn release(_: *mut Foreign) {
            RELEASES.fetch_add(1, Relaxed);
        }
        let (length, offset, n_buffers) = (length as i64, offset as i64, buffers.len() as i64);
        let (buffers, release) = (buffers.as_ptr(), Some(release as _));
        Self {
            length,
            offset,
            n_buffers,
            buffers,
            release,
            null_count: -1,
            ..Self::take(Default::default())
        }
    }

    fn take(array: ArrowDeviceArray) -> Self {
        // SAFETY: the two have one layout.
        unsafe { std::mem::transmute(array) }
    }

    pub fn give(self) -> ArrowDeviceArray {
        // SAFETY: as in `take`.
        unsafe { std::mem::transmute(self) }
    }

    /// The first `len` items of a buffer, after the sync event.
    fn read<T: Clone + Default + cudarc::driver::DeviceRepr>(
        &self,
        buffer: usize,
        len: usize,
    ) -> Vec<T> {
        assert_eq!(
            (self.device_type, self.device_id, self.offset, self.reserved),
            (2, 0, 0, [0; 3])
        );
        let (stream, mut items) =
            (CudaContext::new(0).unwrap().default_stream(), vec![T::default(); len]);
        // SAFETY: the array is live and has that buffer, and the wait follows at once.
        unsafe {
            result::event::synchronize((*self.sync_event).cast()).unwrap();
            if len > 0 {
                result::memcpy_dtoh_async(
                    &mut items,
                    *self.buffers.add(buffer),
                    stream.cu_stream(),
                )
                .unwrap();
            }
        }
        stream.synchronize().unwrap();
        items
    }
}

/// Reads an array of large strings, and releases it.
fn consume(array: ArrowDeviceArray) -> Rows {
    let (mut array, read_bits) =
        (Foreign::take(array), |array: &Foreign, rows: usize| array.read(0, rows.div_ceil(8)));
    let offsets: Vec<i64> = array.read(1, array.length as usize + 1);
    let bytes = array.read(2, offsets[offsets.len() - 1] as usize);
    let validity = (array.null_count > 0).then(|| read_bits(&array, array.length as usize));
    let rows = rows_of(&bytes, &offsets, validity.as_deref());
    assert_eq!(
        (array.n_buffers, array.null_count),
        (3, rows.iter().filter(|row| row.is_none()).count() as i64)
    );
    // SAFETY: it is live, and ours.
    unsafe { array.release.unwrap()(&mut array) };
    assert!(array.release.is_none());
    rows
}

impl Uploaded {
    fn select(&mut self, stream: Stream, array: &ArrowDeviceArray, format: &str) -> Result<Rows> {
        // SAFETY: the tests' arrays are sound, or refused before they are read.
        let selection = unsafe { Selection::from_arrow(gpu(), stream, array, format) }?;
        self.reader.decode_to_arrow::<i64>(stream, &self.strings, selection).map(consume)
    }
}

#[test]
fn results_leave_as_arrays_and_a_mask_comes_back() -> Result<()> {
    for seed in 0..8 {
        let (rows, strings) = random_column(&mut Rng::with_seed(seed));
        let (mut column, like) = (Uploaded::new(&strings)?, Predicate::Like("%e%"));
        assert!(
            consume(column.reader.decode_to_arrow::<i64>(
                Stream::DEFAULT,
                &column.strings,
                Selection::ALL
            )?) == rows
        );
        let mask = Foreign::take(column.reader.matches_to_arrow(
            Stream::DEFAULT,
            &column.strings,
            like,
        )?);
        let expected = strings.matches(like)?;
        assert!(bitmap(&mask.read(1, rows.len().div_ceil(8)), mask.length as usize) == expected);
        assert!(
            column
                .select(Stream::DEFAULT, &mask.give(), "b")?
                .iter()
                .eq(expected.ones().map(|row| &rows[row]))
        );
    }
    Ok(())
}

#[test]
fn sliced_selections_with_nulls_are_read_after_their_event() -> Result<()> {
    let rows = sentences(1, 20, 14);
    let mut column = Uploaded::new(&encode(&rows, &Options::default()))?;
    let validity = upload(Bitmap::from_iter((0..25).map(|bit| bit != 6)).as_bytes(), 0);
    let (mask, indices) =
        (upload(&[0b1110_1010, 0, 0, 1], 0), DeviceBuffer::from_host(gpu(), &[0i32; 8])?);

    // The indices are still on their way, on a stream that nothing else waits for.
    let (producer, consumer) =
        (CudaContext::new(0).unwrap().new_stream().unwrap(), OwnedStream::new(gpu())?);
    let source = DeviceBuffer::from_host(gpu(), &[99, 99, 99, 99, 99, 19, 99, 4])?;
    // SAFETY: both buffers have 32 bytes, and outlive the copy.
    unsafe {
        result::memcpy_dtod_async(indices.address(), source.address(), 32, producer.cu_stream())
    }
    .unwrap();
    let event = producer.record_event(Some(CUevent_flags::CU_EVENT_DISABLE_TIMING)).unwrap();
    let (buffers, raw_event) = ([validity.address(), indices.address()], event.cu_event().cast());
    let array = Foreign { sync_event: &raw_event, ..Foreign::new(&buffers, 5, 3) }.give();
    assert_eq!(
        column.select(consumer.as_stream(), &array, "i")?,
        [rows[19].clone(), None, rows[4].clone()]
    );
    let releases = RELEASES.load(Relaxed);
    drop(array);
    assert!(RELEASES.load(Relaxed) > releases);

    let buffers = [validity.address(), mask.address()];
    let found = column.select(Stream::DEFAULT, &Foreign::new(&buffers, 5, 20).give(), "b")?;
    assert_eq!(found, [0, 2, 19].map(|row| rows[row].clone()));
    assert!(column.select(Stream::DEFAULT, &Foreign::new(&[0, 0], 5, 0).give(), "l")?.is_empty());
    Ok(())
}

#[test]
fn wrong_arrays_and_results_past_the_limit_are_refused() -> Result<()> {
    let strings = encode(&vec![Some(b"north".to_vec()); 100], &Options::default()).with_limit(900);
    let (mut column, items) = (Uploaded::new(&strings)?, upload(&[0; 64], 0));
    let buffers = [0, items.address()];
    let sound = Foreign::new(&buffers, 0, 8);
    for (array, format, words) in [
        (sound, "u", "format"),
        (sound, "b", "8 bits for 100 rows"),
        (Foreign { release: None, ..sound }, "i", "released"),
        (Foreign { device_type: 1, ..sound }, "i", "not in CUDA memory"),
        (Foreign { device_id: 1, ..sound }, "i", "another device"),
        (Foreign { n_buffers: 3, ..sound }, "i", "layout"),
        (Foreign { dictionary: 8, ..sound }, "i", "layout"),
        (Foreign { length: -1, ..sound }, "i", "out of range"),
        (Foreign { offset: i64::MAX, ..sound }, "i", "out of range"),
        (Foreign { buffers: [0, 0].as_ptr(), ..sound }, "i", "lacks a buffer"),
    ] {
        let result = column.select(Stream::DEFAULT, &array.give(), format);
        assert!(
            matches!(&result, Err(Error::InvalidArgument(reason)) if reason.contains(words)),
            "{result:?}"
        );
    }
    let all =
        column.reader.decode_to_arrow::<i32>(Stream::DEFAULT, &column.strings, Selection::ALL);
    assert_eq!(all.map(drop), Err(Error::LimitExceeded { needed: 904, limit: 900 }));

    // The limit also stops a call that has to measure its rows first, and the context stays usable.
    let (mask, all) =
        (upload(&[0xFF; 13], 0), Err(Error::LimitExceeded { needed: 1308, limit: 900 }));
    let buffers = [0, mask.address()];
    assert_eq!(column.select(Stream::DEFAULT, &Foreign::new(&buffers, 0, 100).give(), "b"), all);
    assert_eq!(column.select(Stream::DEFAULT, &sound.give(), "i")?.len(), 8);
    let strings = column.strings.with_limit(12);
    let mask = column.reader.matches_to_arrow(Stream::DEFAULT, &strings, Predicate::Like("%"));
    assert_eq!(mask.map(drop), Err(Error::LimitExceeded { needed: 13, limit: 12 }));
    assert_eq!(strings.download()?.limit(), 12);
    Ok(())
}

#[test]
fn offsets_have_64_bits_only_where_32_do_not_suffice() -> Result<()> {
    let rows = vec![Some(vec![b'x'; 1 << 16]); 64];
    let small = encode(&rows, &Options::default());
    let Uploaded { strings, mut reader } = Uploaded::new(&small)?;
    let (array, offset_size) =
        reader.decode_to_fitting_arrow(Stream::DEFAULT, &strings, Selection::ALL)?;
    let array = Foreign::take(array);
    assert_eq!((offset_size, array.read::<i32>(1, 3)), (4, vec![0, 1 << 16, 2 << 16]));
    drop(array.give());

    // A limit that only 32-bit offsets are within shows the choice, and spares decoding 2 GiB.
    let (len, offsets) = (1 << 31, (1 << 15) + 1);
    let limit = len + 4 * offsets;
    let Uploaded { strings, .. } =
        Uploaded::new(&Strings::concat(&vec![small; 512])?.with_limit(limit))?;
    let fitting = reader.decode_to_fitting_arrow(Stream::DEFAULT, &strings, Selection::ALL);
    assert_eq!(fitting.map(drop), Err(Error::LimitExceeded { needed: len + 8 * offsets, limit }));
    let narrow = reader.decode_to_arrow::<i32>(Stream::DEFAULT, &strings, Selection::ALL);
    assert_eq!(narrow.map(drop), Err(Error::OffsetOverflow { needed: len, limit: len - 1 }));
    Ok(())
}
