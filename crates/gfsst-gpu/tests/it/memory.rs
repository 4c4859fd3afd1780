//! Buffers, slices, copies, and the fences that keep queued work safe.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Gpu, OwnedStream, PinnedBuffer, Result,
};

use crate::{gpu, noise, upload};

fn streams<const N: usize>() -> [OwnedStream; N] {
    std::array::from_fn(|_| OwnedStream::new(gpu()).unwrap())
}

fn is_refused<T>(result: Result<T>) -> bool {
    matches!(result, Err(Error::InvalidArgument(_)))
}

#[test]
fn slices_know_their_place_and_stay_within_it() -> Result<()> {
    let mut buffer = DeviceBuffer::from_host(gpu(), &[1_i64, 2, 3, 4, 5])?;
    let start = buffer.address();
    assert_eq!((buffer.len(), buffer.is_empty()), (5, false));
    let inner = buffer.slice(1..)?.slice(1..=2)?;
    assert_eq!((inner.address(), inner.len()), (start + 16, 2));
    assert!(is_refused(inner.slice(..3)) && is_refused(inner.slice(usize::MAX..)));

    let (mut head, tail) = buffer.slice_mut(1..)?.split_at(3)?;
    assert_eq!((head.len(), tail.address(), tail.len()), (3, start + 32, 1));
    assert_eq!(head.slice_mut(2..)?.address(), start + 24);
    assert!(is_refused(head.slice(..4)) && is_refused(tail.split_at(2)));
    Ok(())
}

#[test]
fn a_chain_of_copies_on_several_streams_needs_one_wait() -> Result<()> {
    let (bytes, [first, second, third]) = (noise(1, 1 << 20), streams());
    let (mut host, mut back) =
        (PinnedBuffer::new(gpu(), 1 << 20)?, PinnedBuffer::new(gpu(), 1 << 20)?);
    let (mut a, mut b) = (DeviceBuffer::new(gpu(), 1 << 20)?, DeviceBuffer::new(gpu(), 1 << 20)?);
    host.bytes_mut()?.copy_from_slice(&bytes);
    let (is_same, counts) = count_calls(|| -> Result<_> {
        first.copy(host.slice(..)?, a.slice_mut(..)?)?;
        second.copy(a.slice(..)?, b.slice_mut(..)?)?;
        third.copy(b.slice(..)?, back.slice_mut(..)?)?;
        Ok(back.bytes()? == bytes)
    });
    assert!(is_same?);
    assert_eq!((counts.waits, counts.uploaded, counts.downloaded), (1, 1 << 20, 1 << 20));
    assert!(is_refused(first.copy(a.slice(1..)?, b.slice_mut(..)?)));
    Ok(())
}

/// Raw slices have no fence, so this is the emulator's proof that it shows a missing wait.
#[test]
fn without_its_fence_a_buffer_is_read_too_early() {
    gfsst_emulator::run_alone(|| {
        let ([stream], from, mut to) = (streams(), upload(b"north", 0), upload(b"stale", 0));
        // SAFETY: the buffer outlives the copy, and the emulator runs nothing beside the host.
        let raw = unsafe { DeviceSliceMut::from_raw_parts(to.address(), to.len()) };
        stream.copy(from.slice(..).unwrap(), raw).unwrap();
        assert_eq!(to.to_host(..).unwrap(), b"stale");
        stream.copy(from.slice(..).unwrap(), to.slice_mut(..).unwrap()).unwrap();
        assert_eq!(to.to_host(..).unwrap(), b"north");
    });
}

#[test]
fn memory_outlasts_calls_that_were_forgotten() {
    gfsst_emulator::run_alone(|| {
        let ([stream], mut to) = (streams(), upload(b"stale, stale", 0));
        let (from, mut host) = (upload(b"north,", 0), PinnedBuffer::new(gpu(), 6).unwrap());
        host.bytes_mut().unwrap().copy_from_slice(b" gates");
        stream.copy(host.slice(..).unwrap(), to.slice_mut(6..).unwrap()).unwrap();
        host.bytes_mut().unwrap().fill(0);
        stream.copy(from.slice(..).unwrap(), to.slice_mut(..6).unwrap()).unwrap();
        std::mem::forget(stream);
        drop((from, host));
        assert_eq!(to.to_host(..).unwrap(), b"north, gates");
    });
}

#[test]
fn a_write_follows_the_reads_that_other_threads_queued() {
    gfsst_emulator::run_alone(|| {
        let (mut shared, [slow, quick, writer]) = (upload(b"north", 0), streams());
        let (mut early, mut late, new) =
            (upload(b"-----", 0), upload(b"-----", 0), upload(b"south", 0));
        let source: DeviceSlice = shared.slice(..).unwrap();
        std::thread::scope(|scope| {
            let (to_early, to_late) = (early.slice_mut(..).unwrap(), late.slice_mut(..).unwrap());
            scope.spawn(move || slow.copy(source, to_early).unwrap());
            scope.spawn(move || quick.copy(source, to_late).unwrap());
        });
        writer.copy(new.slice(..).unwrap(), shared.slice_mut(..).unwrap()).unwrap();
        let found = [shared, early, late].map(|buffer| buffer.to_host(..).unwrap());
        assert_eq!(found, [b"south", b"north", b"north"]);
    });
}

#[test]
fn reads_on_different_streams_do_not_wait_for_each_other() {
    gfsst_emulator::run_alone(|| {
        let ([slow, quick], shared) = (streams(), upload(b"north", 0));
        let (stalled, mut early) = (upload(b"-----", 0), upload(b"-----", 0));
        // SAFETY: the buffer outlives the test's last wait, and the emulator runs nothing beside the host.
        let unfenced = unsafe { DeviceSliceMut::from_raw_parts(stalled.address(), 5) };
        slow.copy(shared.slice(..).unwrap(), unfenced).unwrap();
        quick.copy(shared.slice(..).unwrap(), early.slice_mut(..).unwrap()).unwrap();
        let found = [&early, &shared, &stalled].map(|buffer| buffer.to_host(..).unwrap());
        assert_eq!(found, [b"north", b"north", b"-----"]);
    });
}

#[test]
fn one_launch_gathers_many_ranges() -> Result<()> {
    let ([stream], bytes) = (streams(), noise(2, 50_000));
    let (from, mut to) = (upload(&bytes, 0), upload(&[0; 30_010], 0));
    let ranges = [(49_997..50_000, 0), (5..5, 1), (1..30_001, 10), (7..14, 3)];
    let (gathered, counts) =
        count_calls(|| stream.gather(from.slice(..)?, &ranges, to.slice_mut(..)?));
    assert_eq!((gathered, counts.launches), (Ok(()), 1));
    assert!(to.to_host(..)? == [&bytes[49_997..], &bytes[7..14], &bytes[1..30_001]].concat());
    for outside in [(49_999..50_001, 0), (0..11, 30_000), (0..1, usize::MAX)] {
        assert!(is_refused(stream.gather(from.slice(..)?, &[outside], to.slice_mut(..)?)));
    }
    Ok(())
}

#[test]
fn borrowed_memory_has_been_read_however_an_upload_ends() -> Result<()> {
    let ([stream], mut host) = (streams(), PinnedBuffer::new(gpu(), 5)?);
    let (bytes, mut device) = (host.bytes_mut()?, upload(b"-------", 0));
    assert!(gpu().is_pinned(bytes) && gpu().is_pinned(&bytes[1..]) && !gpu().is_pinned(b"north"));
    let endings: [fn(DeviceSlice) -> Result<()>; 3] =
        [|_| Ok(()), |_| Err(Error::Gpu("early".into())), |_| panic!("on purpose")];
    for (ending, word) in endings.into_iter().zip([b"north", b"gates", b"piers"]) {
        bytes.copy_from_slice(word);
        let to = device.slice_mut(..)?;
        let ended =
            catch_unwind(AssertUnwindSafe(|| stream.upload_while([(1, &*bytes)], to, ending)));
        assert_eq!(ended.is_err(), word == b"piers");
        bytes.fill(0);
        assert_eq!(device.to_host(1..6)?, word);
    }
    assert!(is_refused(stream.upload_while([(3, &*bytes)], device.slice_mut(..)?, |_| Ok(()))));
    Ok(())
}

#[test]
fn memory_of_another_device_is_refused() {
    gfsst_emulator::run_alone(|| {
        let ([stream], other) = (streams(), Gpu::new(1).unwrap());
        let (here, mut there) = (upload(b"north", 0), DeviceBuffer::new(other, 5).unwrap());
        assert!(is_refused(stream.copy(here.slice(..).unwrap(), there.slice_mut(..).unwrap())));
    });
}

#[test]
fn the_toolkits_stub_is_passed_over_for_the_driver() {
    gfsst_emulator::run_behind_stub(|| assert!(Gpu::new(0).unwrap().name().contains("emulator")));
}
