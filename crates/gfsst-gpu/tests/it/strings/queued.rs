//! Calls that never wait, and what each call asks of the driver.

use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{
    DeviceBuffer, DeviceReader, DeviceSliceMut, Error, Outcome, OwnedStream, Phase, Queue, Result,
    Selection, Stream,
};
use gfsst_strings::{Options, Predicate};
use gfsst_testkit::{Rows, sentences};

use super::{Output, Uploaded, bytes_in, encode};
use crate::{gpu, upload};

#[test]
fn a_filter_follows_its_predicate_with_no_wait_and_no_allocation() -> Result<()> {
    let (rows, like) = (sentences(1, 2000, 28), Predicate::Like("%a_b%"));
    let strings = encode(&rows, &Options::default().with_quick_rows(true));
    let kept: Rows = strings.matches(like)?.ones().map(|row| rows[row].clone()).collect();
    let Uploaded { strings, mut reader } = Uploaded::new(&strings)?;
    let (stream, mut mask) = (OwnedStream::new(gpu())?, DeviceBuffer::new(gpu(), 250)?);
    let for_rows = reader.decode_scratch_len(&strings, Selection::filter(mask.slice(..)?), 500);
    let for_mask = reader.matches_scratch_len(&strings, like)?;
    let mut scratch = DeviceBuffer::new(gpu(), 3 + for_rows.max(for_mask))?;
    let mut outcomes = DeviceBuffer::<Outcome>::new(gpu(), 2)?;

    for is_warm in [false, true] {
        let mut output = Output::<i32>::new(500, 14_000, 0);
        let (queued, counts) = count_calls(|| {
            let queue =
                Queue::new(stream.as_stream()).with_scratch(scratch.slice_mut(3..3 + for_mask)?);
            reader.queue_matches(queue, &strings, like, mask.slice_mut(..)?)?;
            let queue =
                Queue::new(Stream::DEFAULT).with_scratch(scratch.slice_mut(3..3 + for_rows)?);
            let queue = queue.with_outcomes(outcomes.slice_mut(..)?);
            reader.queue_decode(queue, &strings, Selection::filter(mask.slice(..)?), output.lend())
        });
        queued?;
        assert_eq!((counts.waits, counts.launches), (0, 4 + 7));
        assert!(!is_warm || counts.allocations == 0);
        let lens: Result<Vec<_>> = outcomes.to_host(..)?.iter().map(Outcome::result).collect();
        assert_eq!(lens?, [bytes_in(&kept), kept.len()]);
        assert!(kept.len() > 10 && output.rows(reader.result()?) == kept);
        assert!(reader.stats().phases().map(|(phase, _)| phase).eq([Phase::Decoding]));
    }
    let queue = Queue::new(Stream::DEFAULT).with_scratch(scratch.slice_mut(..9)?);
    let refused = reader.queue_matches(queue, &strings, like, mask.slice_mut(..)?);
    assert!(matches!(refused, Err(Error::InvalidArgument(reason)) if reason.contains("scratch")));
    Ok(())
}

#[test]
fn launches_and_waits_do_not_grow_with_the_rows() -> Result<()> {
    let rows = sentences(2, 600, 14);
    let twice = [rows.clone(), rows.clone()].concat();
    for (rows, launches_for_all) in [(rows, 3), (twice, 6)] {
        let Uploaded { strings, mut reader } =
            Uploaded::new(&encode(&rows, &Options::default().with_quick_rows(true)))?;
        let mut output = Output::<i64>::new(5000, 70_000, 0);
        let mut calls = |selection| {
            let (result, counts) =
                count_calls(|| reader.decode(Stream::DEFAULT, &strings, selection, output.lend()));
            result.map(|_| (counts.launches, counts.waits))
        };
        let indices =
            DeviceBuffer::from_host(gpu(), &Vec::from_iter((0..5000).map(|row| row * 7 % 600)))?;
        assert_eq!(calls(Selection::ALL)?, (launches_for_all, 1));
        for count in [1, 100, 5000] {
            assert_eq!(calls(Selection::gather::<i32>(indices.slice(..count)?))?, (4, 1));
        }
    }
    Ok(())
}

/// The emulator runs only the work that a wait depends on.
#[test]
fn a_read_does_not_wait_for_one_on_another_stream() {
    gfsst_emulator::run_alone(|| {
        let rows = vec![Some(b"north".to_vec()); 8];
        let Uploaded { strings, reader: mut slow } =
            Uploaded::new(&encode(&rows, &Options::default().with_quick_rows(true))).unwrap();
        let [first, second] = [(); 2].map(|()| OwnedStream::new(gpu()).unwrap());
        let (like, stalled, mut mask) = (Predicate::Like("n%"), upload(&[0], 0), upload(&[0], 0));
        // SAFETY: the buffer outlives the call, and the emulator runs nothing beside the host.
        let unfenced = unsafe { DeviceSliceMut::from_raw_parts(stalled.address(), 1) };
        slow.queue_matches(Queue::new(first.as_stream()), &strings, like, unfenced).unwrap();

        let mut quick = DeviceReader::new(gpu()).unwrap();
        let found = quick.matches(second.as_stream(), &strings, like, mask.slice_mut(..).unwrap());
        assert_eq!((found.unwrap().rows, stalled.to_host(..).unwrap()), (8, vec![0]));
        // The column goes only after the read that is still queued.
        drop(strings);
        gpu().release_unused_memory().unwrap();
        assert_eq!((slow.result().unwrap().rows, stalled.to_host(..).unwrap()), (8, vec![0xFF]));
    });
}
