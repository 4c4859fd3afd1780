//! Calls that never wait, and batches.

use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{
    CompressOptions, DeviceBuffer, DeviceRowCodec, DeviceSlice, DeviceSliceMut, Error, Level,
    Outcome, OwnedStream, Queue, Result, Stream, SymbolTable,
};

use crate::frames::Contexts;
use crate::{UNTOUCHED, gpu, noise, table, text, upload, with_each_spread};

fn ready() -> CompressOptions {
    CompressOptions::default().with_table(SymbolTable::train(&text(0, 9000), Level::Fast))
}

fn on_cpu(input: &[u8], options: &CompressOptions) -> Vec<u8> {
    gfsst_core::Compressor::new(options).unwrap().compress(input).unwrap()
}

/// Inputs and outputs, each in an allocation of exactly its length.
struct Batch(Vec<(DeviceBuffer, DeviceBuffer)>);

impl Batch {
    fn new<'a>(jobs: impl IntoIterator<Item = (&'a Vec<u8>, usize)>) -> Self {
        let job =
            |(input, room): (&Vec<u8>, _)| (upload(input, 0), upload(&vec![UNTOUCHED; room], 0));
        Self(jobs.into_iter().map(job).collect())
    }

    fn jobs(&mut self) -> Vec<(DeviceSlice<'_>, DeviceSliceMut<'_>)> {
        let jobs = self.0.iter_mut();
        jobs.map(|(from, to)| (from.slice(..).unwrap(), to.slice_mut(..).unwrap())).collect()
    }

    fn outputs(&self, results: &[Result<usize>]) -> Vec<Result<Vec<u8>>> {
        self.0.iter().zip(results).map(|(job, len)| job.1.to_host(..len.clone()?)).collect()
    }
}

#[test]
fn a_batch_takes_the_launches_of_one_job_and_gives_the_cpus_frames() -> Result<()> {
    let lens = [0, 1, 70_000, 300, 0, 2048, 140_000, 65_536].into_iter().chain(1..60);
    let inputs: Vec<_> =
        (0..).zip(lens).map(|(n, len)| [text, noise][n % 3 / 2](n as u64, len)).collect();
    for options in [ready(), ready().with_segment_size(30_000), CompressOptions::default()] {
        let frames: Vec<_> = inputs.iter().map(|input| on_cpu(input, &options)).collect();
        let Contexts { mut compressor, mut decompressor, .. } = Contexts::new(&options);
        with_each_spread(|_| {
            let mut batch = Batch::new(inputs.iter().zip(frames.iter().map(Vec::len)));
            let launches = [6..7, 0..inputs.len()].map(|chosen| {
                let (queue, mut jobs) = (Queue::new(Stream::DEFAULT), batch.jobs());
                count_calls(|| compressor.queue(queue, &mut jobs[chosen]).unwrap()).1.launches
            });
            assert_eq!(launches[0], launches[1]);
            let found = batch.outputs(compressor.results().unwrap());
            assert!(found.into_iter().map(Result::unwrap).eq(frames.iter().cloned()));

            let mut batch = Batch::new(frames.iter().zip(inputs.iter().map(Vec::len)));
            let queue = Queue::new(Stream::DEFAULT);
            let (_, counts) = count_calls(|| decompressor.queue(queue, &mut batch.jobs()).unwrap());
            assert_eq!(counts.launches, 2);
            let found = batch.outputs(decompressor.results().unwrap());
            assert!(found.into_iter().map(Result::unwrap).eq(inputs.iter().cloned()));
        });
        compressor.queue(Queue::new(Stream::DEFAULT), &mut [])?;
        assert!(compressor.results()?.is_empty());
    }
    Ok(())
}

#[test]
fn a_job_that_fails_gets_the_cpus_error_and_spoils_no_other() -> Result<()> {
    let (input, options) = (text(1, 5000), ready());
    let Contexts { mut compressor, mut decompressor, .. } = Contexts::new(&options);
    let frame = on_cpu(&input, &options);
    let mut batch = Batch::new([frame.len(), 99, frame.len()].map(|room| (&input, room)));
    compressor.queue(Queue::new(Stream::DEFAULT), &mut batch.jobs())?;
    let short = Error::OutputTooSmall { needed: frame.len() as u64, available: 99 };
    assert_eq!(
        batch.outputs(compressor.results()?),
        [Ok(frame.clone()), Err(short), Ok(frame.clone())]
    );
    assert_eq!(batch.0[1].1.to_host(..)?, [UNTOUCHED; 99]);

    let mut files = vec![frame.clone(), frame[..500].to_vec(), vec![], b"not a frame".to_vec()];
    for place in (0..frame.len()).step_by(29) {
        files.extend([frame.clone(), frame.clone()]);
        files.last_mut().unwrap()[place] ^= 4;
    }
    let mut batch = Batch::new(files.iter().map(|file| (file, input.len())));
    let mut outcomes = DeviceBuffer::<Outcome>::new(gpu(), files.len())?;
    let queue = Queue::new(Stream::DEFAULT).with_outcomes(outcomes.slice_mut(..)?);
    decompressor.queue(queue, &mut batch.jobs())?;
    let results: Vec<_> = outcomes.to_host(..)?.iter().map(Outcome::result).collect();
    assert_eq!(results, decompressor.results()?);
    assert!(
        batch
            .outputs(&results)
            .into_iter()
            .eq(files.iter().map(|file| gfsst_core::decompress(file)))
    );
    Ok(())
}

#[test]
fn each_job_may_have_its_own_table() -> Result<()> {
    let tables = [table(["harbour ", "a"]), table::<&str>([]), table(["o", "north ", "quay "])];
    let input = text(2, 80_000);
    let mut batch = Batch::new([(&input, 90_000); 3]);
    let Contexts { mut compressor, .. } = Contexts::new(&CompressOptions::default());
    let queue = || Queue::new(Stream::DEFAULT);
    compressor.queue_with_tables(queue(), &mut batch.jobs(), &tables)?;
    let expected = tables.clone().map(|table| Ok(on_cpu(&input, &ready().with_table(table))));
    assert!(batch.outputs(compressor.results()?) == expected);
    let refusal = compressor.queue_with_tables(queue(), &mut batch.jobs(), &tables[1..]);
    assert_eq!(refusal, Err(Error::InvalidArgument("2 tables for 3 jobs".into())));
    Ok(())
}

#[test]
fn with_the_callers_scratch_warm_calls_neither_wait_nor_allocate() -> Result<()> {
    let (input, options, stream) = (text(3, 200_000), ready(), OwnedStream::new(gpu())?);
    let Contexts { mut compressor, mut decompressor, .. } = Contexts::new(&options);
    let frame = on_cpu(&input, &options);
    let (source, mut middle) = (upload(&input, 0), DeviceBuffer::new(gpu(), frame.len())?);
    let mut output = DeviceBuffer::new(gpu(), input.len())?;
    let lens = [compressor.scratch_len(input.len()), decompressor.batch_scratch_len([frame.len()])];
    let mut scratch = lens.map(|len| upload(&vec![UNTOUCHED; len], 1));
    let mut round_trip = |skew: usize| -> Result<()> {
        let [packing, unpacking] = &mut scratch;
        let queue = Queue::new(stream.as_stream()).with_scratch(packing.slice_mut(skew..)?);
        compressor.queue(queue, &mut [(source.slice(..)?, middle.slice_mut(..)?)])?;
        let queue = Queue::new(Stream::DEFAULT).with_scratch(unpacking.slice_mut(skew..)?);
        decompressor.queue(queue, &mut [(middle.slice(..)?, output.slice_mut(..)?)])
    };
    let (result, cold) = count_calls(|| round_trip(1));
    result?;
    assert!(cold.device_bytes < 12 << 10, "only the table is the context's");
    let (result, warm) = count_calls(|| round_trip(0));
    assert_eq!((result, warm.waits, warm.allocations), (Ok(()), 0, 0));
    assert!(matches!(round_trip(lens[0]), Err(Error::InvalidArgument(_))));
    assert!(output.to_host(..)? == input);
    Ok(())
}

#[test]
fn rows_encode_and_decode_in_a_chain_with_no_wait() -> Result<()> {
    let (bytes, offsets): (_, Vec<i32>) =
        (text(4, 60_000), (0..=2000).map(|row| row * 30).collect());
    let mut codec = DeviceRowCodec::new(gpu(), &SymbolTable::train(&bytes, Level::Fast))?;
    let plain = (upload(&bytes, 0), DeviceBuffer::from_host(gpu(), &offsets)?);
    let column = |len| -> Result<_> {
        Ok((DeviceBuffer::new(gpu(), len)?, DeviceBuffer::<i32>::new(gpu(), offsets.len())?))
    };
    let (mut codes, mut decoded) = (column(120_000)?, column(60_000)?);
    let scratch_len = codec.encode_scratch_len(60_000, 2000).max(codec.decode_scratch_len(120_000));
    let mut scratch = DeviceBuffer::new(gpu(), scratch_len)?;
    let mut outcomes = DeviceBuffer::<Outcome>::new(gpu(), 2)?;
    let mut chain = || -> Result<()> {
        let queue = Queue::new(Stream::DEFAULT).with_scratch(scratch.slice_mut(..)?);
        let queue = queue.with_outcomes(outcomes.slice_mut(..1)?);
        let to = (codes.0.slice_mut(..)?, codes.1.slice_mut(..)?);
        codec.queue_encode(queue, plain.0.slice(..)?, plain.1.slice(..)?, to.0, to.1)?;
        let queue = Queue::new(Stream::DEFAULT).with_scratch(scratch.slice_mut(..)?);
        let queue = queue.with_outcomes(outcomes.slice_mut(1..)?);
        let to = (decoded.0.slice_mut(..)?, decoded.1.slice_mut(..)?);
        codec.queue_decode(queue, codes.0.slice(..)?, codes.1.slice(..)?, to.0, to.1)
    };
    chain()?;
    let (result, counts) = count_calls(chain);
    assert_eq!((result, counts.waits, counts.allocations), (Ok(()), 0, 0));
    assert!(decoded.0.to_host(..)? == bytes && decoded.1.to_host(..)? == offsets);
    let lens: Vec<_> = outcomes.to_host(..)?.iter().map(Outcome::result).collect();
    assert_eq!(lens, [Ok(codes.1.to_host(2000..)?[0] as usize), Ok(60_000)]);
    assert_eq!(codec.result(), Ok(60_000));
    Ok(())
}

/// On the emulator no call has started when the next is queued, or when its memory is dropped.
#[test]
fn calls_may_pile_up_and_be_forgotten() {
    gfsst_emulator::run_alone(|| {
        let (options, stream) = (ready(), OwnedStream::new(gpu()).unwrap());
        let inputs: Vec<_> = (0..1200).map(|seed| text(seed, 40)).collect();
        let Contexts { mut compressor, .. } = Contexts::new(&options);
        let mut batch = Batch::new(inputs.iter().map(|input| (input, 300)));
        // That is more jobs than a page of staging holds.
        for jobs in batch.jobs().chunks_mut(50) {
            compressor.queue(Queue::new(stream.as_stream()), jobs).unwrap();
        }
        std::mem::forget((compressor, stream));
        let outputs: Vec<_> = batch.0.into_iter().map(|job| job.1).collect();
        for (input, output) in inputs.iter().zip(outputs) {
            assert!(output.to_host(..).unwrap().starts_with(&on_cpu(input, &options)));
        }
    });
}
