use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use gfsst_gpu::{
    CompressOptions, DecompressOptions, DeviceBuffer, DeviceCompressor, DeviceDecompressor, Error,
    Level, Result, Stream,
};

use crate::{UNTOUCHED, foreign_table, gpu, noise, table, text, upload, with_each_spread};

pub struct Contexts {
    cpu: gfsst_core::Compressor,
    pub compressor: DeviceCompressor,
    pub decompressor: DeviceDecompressor,
    stream: Arc<CudaStream>,
}

impl Contexts {
    pub fn new(options: &CompressOptions) -> Self {
        Self::reading(options, &DecompressOptions::default())
    }

    fn reading(options: &CompressOptions, reading: &DecompressOptions) -> Self {
        Self {
            cpu: gfsst_core::Compressor::new(options).unwrap(),
            compressor: DeviceCompressor::new(gpu(), options).unwrap(),
            decompressor: DeviceDecompressor::new(gpu(), reading).unwrap(),
            stream: CudaContext::new(0).unwrap().new_stream().unwrap(),
        }
    }

    fn compress(&mut self, input: &[u8], capacity: usize, skews: [usize; 2]) -> Result<Vec<u8>> {
        let input = upload(input, skews[0]);
        let mut output = upload(&vec![UNTOUCHED; capacity], skews[1]);
        let (from, to) = (input.slice(skews[0]..)?, output.slice_mut(skews[1]..)?);
        let len = self.compressor.compress_into(borrow(&self.stream), from, to)?;
        Ok(written(output.to_host(..)?, skews[1], len))
    }

    pub fn decompress(
        &mut self,
        input: &[u8],
        capacity: usize,
        skews: [usize; 2],
    ) -> Result<Vec<u8>> {
        let input = upload(input, skews[0]);
        let mut output = upload(&vec![UNTOUCHED; capacity], skews[1]);
        let (from, to) = (input.slice(skews[0]..)?, output.slice_mut(skews[1]..)?);
        let len = self.decompressor.decompress_into(borrow(&self.stream), from, to)?;
        Ok(written(output.to_host(..)?, skews[1], len))
    }

    /// Both directions, into outputs of exactly the right size.
    pub fn check(&mut self, input: &[u8], skews: [usize; 2]) {
        let frame = self.cpu.compress(input).unwrap();
        with_each_spread(|spread| {
            let case = format!("{} bytes at {skews:?}, {spread:?}", input.len());
            assert!(self.compress(input, frame.len(), skews).unwrap() == frame, "writing {case}");
            assert!(
                self.decompress(&frame, input.len(), skews).unwrap() == input,
                "reading {case}"
            );
        });
    }
}

fn borrow(stream: &CudaStream) -> Stream<'_> {
    // SAFETY: it is of the first device's primary context, and outlives the result.
    unsafe { Stream::from_raw(stream.cu_stream().cast()) }
}

pub fn written(buffer: Vec<u8>, skew: usize, len: usize) -> Vec<u8> {
    assert!(buffer[..skew].iter().chain(&buffer[skew + len..]).all(|&byte| byte == UNTOUCHED));
    buffer[skew..][..len].to_vec()
}

#[test]
fn frames_that_name_their_table_are_the_cpus_at_any_alignment() {
    let input = [text(1, 66_000), noise(1, 3000), text(2, 63_000)].concat();
    let table = foreign_table(1, &input[..5000]);
    let reading = DecompressOptions::default().with_table(table.clone());
    let mut contexts =
        Contexts::reading(&CompressOptions::default().with_named_table(table.clone()), &reading);
    for len in [0, 1, 2, 3, 4, 5, 31, 1024, 2048, 2049, 4096, 65_536, input.len()] {
        contexts.check(&input[..len], [len % 5, len % 7]);
    }

    let frame = contexts.cpu.compress(&input[..1024]).unwrap();
    let on_device = upload(&frame, 0);
    let found =
        contexts.decompressor.decompress(Stream::DEFAULT, on_device.slice(..).unwrap(), 1024);
    assert!(found.unwrap().to_host(..).unwrap() == input[..1024]);
    let without = Contexts::new(&CompressOptions::default()).decompress(&frame, 1024, [0, 0]);
    assert_eq!(without, Err(Error::WrongTable { offset: 0, needed: table.id(), given: None }));
}

#[test]
fn short_inputs_stay_within_their_allocations() {
    let input = text(1, 5000);
    let trained =
        gfsst_gpu::SymbolTable::train(b"harbour north ".repeat(50).as_slice(), Level::Fast);
    let mut fresh = Contexts::new(&CompressOptions::default());
    let mut ready = Contexts::new(&CompressOptions::default().with_table(trained));
    for len in 0..=130 {
        fresh.check(&input[..len], [0, 0]);
        ready.check(&b"harbour north ".repeat(10)[..len], [len % 32, len % 7]);
    }
}

#[test]
fn every_alignment_gives_the_same_bytes() {
    let input = [text(2, 9000), noise(2, 5000), text(3, 2500)].concat();
    let mut contexts = Contexts::new(&CompressOptions::default());
    for skew in 0..32 {
        contexts.check(&input, [skew, 0]);
        contexts.check(&input, [skew * 5 % 32, skew]);
    }
}

#[test]
fn lengths_around_tiles_blocks_and_groups_match_the_cpu() {
    let (text, noise) = (text(4, 300_000), noise(4, 300_000));
    let mut contexts = Contexts::new(&CompressOptions::default().with_level(Level::Fast));
    for edge in [2 << 10, 4 << 10, 64 << 10, 256 << 10] {
        for len in edge - 1..=edge + 1 {
            contexts.check(&text[..len], [0, 0]);
            contexts.check(&noise[..len], [0, 0]);
        }
    }
}

#[test]
fn extreme_ratios_match_the_cpu() {
    let mut contexts = Contexts::new(&CompressOptions::default());
    // Neighbouring lanes move at the highest and the lowest speed.
    let uneven = (0..20).flat_map(|n| [vec![0; 2048], noise(n, 2048), text(n, 2048)]).flatten();
    for input in [vec![0; 70_000], vec![0xFF; 70_000], b"01234567".repeat(9000), uneven.collect()] {
        contexts.check(&input, [0, 0]);
    }
}

#[test]
fn tiles_that_lanes_give_up_match_the_cpu() {
    let table = gfsst_gpu::SymbolTable::train(text(12, 50_000).as_slice(), Level::Fast);
    let mut contexts = Contexts::new(&CompressOptions::default().with_table(table));
    // One slow tile among quick ones, a few in each block, and more than the list of them holds.
    for slow_every in [70, 5, 1] {
        let tile = |n| match n % slow_every {
            // Half of these still shrink.
            0 if n % 2 == 0 => [noise(n, 700), b"harbour north ".repeat(97)].concat(),
            0 => noise(n, 2048),
            _ => text(n, 2048),
        };
        let input: Vec<u8> = (1..150).flat_map(|n| tile(n).into_iter().take(2048)).collect();
        contexts.check(&input[..input.len() - 100], [0, 0]);
    }
}

#[test]
fn segments_of_any_number_of_blocks_get_their_own_tables() {
    let letters = |n: u64| text(n, 1 << 16).into_iter().map(move |byte| byte.wrapping_add(n as u8));
    let input: Vec<u8> = (0..9).flat_map(letters).collect();
    for blocks in [1, 3, 5] {
        let options = CompressOptions::default().with_level(Level::Fast);
        Contexts::new(&options.with_segment_size(blocks << 16)).check(&input, [0, 0]);
    }
}

#[test]
fn every_level_cuts_changing_data_as_the_cpu_does() {
    let digits: Vec<u8> =
        (0..60_000u64).flat_map(|n| format!("{},", n * n % 9973).into_bytes()).collect();
    let input = [text(5, 300_000), digits, noise(5, 200_000)].concat();
    for level in [Level::Fast, Level::Default, Level::Best] {
        let mut contexts = Contexts::new(&CompressOptions::default().with_level(level));
        contexts.check(&input, [0, 0]);
        let frame = contexts.cpu.compress(&input).unwrap();
        let segments = gfsst_codec::decompress::block_runs(&frame, None).count();
        assert_eq!(segments > 1, level != Level::Fast);
    }
}

#[test]
fn any_table_gives_the_cpus_parse() {
    let input = text(6, 40_000);
    let pairs = (0..255).map(|n| &input[n * 2..][..2]);
    let padded = [b"ab\0\0\0\0\0\0".as_slice(), b"b\0", b"\0"];
    for table in
        [foreign_table(1, &input), table(pairs), table(["a"]), table::<&str>([]), table(padded)]
    {
        let mut contexts = Contexts::new(&CompressOptions::default().with_table(table));
        contexts.check(&input, [0, 0]);
        contexts.check(&vec![b'a'; 3000], [0, 0]);
        for nuls in 0..=8 {
            contexts.check(&[padded[0].repeat(40), b"ab".to_vec(), vec![0; nuls]].concat(), [0, 0]);
        }
    }
}

#[test]
fn escaped_255s_cross_lanes_and_windows() {
    let mut contexts =
        Contexts::new(&CompressOptions::default().with_table(table(["aaaaaaaa", "a"])));
    let runs = (1..=70).chain([127, 128, 129, 300]);
    let input =
        runs.flat_map(|run| [vec![b'a'; 8 * (60 + run) + run % 3], vec![0xFF; run]]).flatten();
    contexts.check(&input.collect::<Vec<_>>(), [0, 0]);
}

#[test]
fn a_frame_may_need_several_indexes() {
    let options = CompressOptions::default().with_segment_size(1024).with_table(table::<&str>([]));
    let input = noise(7, 1024).repeat(32_770);
    let mut contexts = Contexts::new(&options);
    let frame = contexts.cpu.compress(&input).unwrap();
    assert!(contexts.compress(&input, frame.len(), [0, 0]).unwrap() == frame);
}

#[test]
fn many_joined_frames_decode_as_one() {
    let mut contexts = Contexts::new(&CompressOptions::default());
    let input = text(8, 100);
    let file = contexts.cpu.compress(&input).unwrap().repeat(700);
    assert!(contexts.decompress(&file, 70_500, [0, 0]).unwrap() == input.repeat(700));
    let file = upload(&file, 0);
    let len = contexts.decompressor.decompressed_len(Stream::DEFAULT, file.slice(..).unwrap());
    assert_eq!(len, Ok(70_000));
}

#[test]
fn a_short_output_is_an_error_that_gives_the_size() {
    let input = text(9, 10_000);
    let mut contexts = Contexts::new(&CompressOptions::default().with_segment_size(4096));
    let frame = contexts.cpu.compress(&input).unwrap();
    let too_small = |needed: usize, available: usize| {
        Err(Error::OutputTooSmall { needed: needed as u64, available: available as u64 })
    };
    for capacity in [0, 100, frame.len() / 2, frame.len() - 1] {
        assert_eq!(contexts.compress(&input, capacity, [0, 0]), too_small(frame.len(), capacity));
    }
    assert_eq!(contexts.decompress(&frame, 9999, [0, 0]), too_small(10_000, 9999));
    assert_eq!(contexts.compress(&input, frame.len() + 1, [0, 0]).unwrap(), frame);
}

#[test]
fn damage_gives_the_cpus_error() {
    let input = [text(10, 9000), noise(10, 2048), text(11, 3000)].concat();
    let mut contexts = Contexts::new(&CompressOptions::default().with_segment_size(8192));
    let frame = contexts.cpu.compress(&input).unwrap();
    let mut rng = fastrand::Rng::with_seed(10);
    // Without block checksums, damage reaches the decoder's own checks.
    for verify in [true, false] {
        let options = DecompressOptions::default().with_block_checksums(verify);
        let mut cpu = gfsst_core::Decompressor::new(&options).unwrap();
        contexts.decompressor = DeviceDecompressor::new(gpu(), &options).unwrap();
        for case in 0..300 {
            let mut damaged = frame.clone();
            for _ in 0..rng.usize(1..3) {
                damaged[rng.usize(..frame.len())] = [0, 0xFF, 0xFE, rng.u8(..)][case % 4];
            }
            damaged.truncate(if case % 10 == 0 { rng.usize(..frame.len()) } else { frame.len() });
            with_each_spread(|_| {
                let found = contexts.decompress(&damaged, input.len(), [case % 16, 0]);
                assert!(found == cpu.decompress(&damaged), "case {case}: {:?}", found.err());
            });
        }
    }
    assert_eq!(contexts.decompress(&[], 0, [0, 0]), Err(Error::Truncated { offset: 0 }));
}

#[test]
fn threads_with_their_own_contexts_and_streams_do_not_race() {
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || {
                let mut contexts = Contexts::new(&CompressOptions::default().with_threads(1));
                (1..6).for_each(|round| contexts.check(&text(seed, 7001 * round), [0, 0]));
            });
        }
    });
}

#[test]
#[ignore = "needs 10 GiB of memory, and minutes without a GPU"]
fn input_over_4_gib_round_trips() {
    let (len, tail) = ((4 << 30) + (1 << 20), text(12, 2 << 20));
    let mut contexts = Contexts::new(&CompressOptions::default().with_level(Level::Fast));
    let mut input = vec![0; len];
    input[len - tail.len()..].copy_from_slice(&tail);
    let expected = contexts.cpu.compress(&input).unwrap();
    let source = DeviceBuffer::from_host(gpu(), &input).unwrap();
    let mut frame = DeviceBuffer::new(gpu(), expected.len()).unwrap();
    let (from, to) = (source.slice(..).unwrap(), frame.slice_mut(..).unwrap());
    assert_eq!(contexts.compressor.compress_into(Stream::DEFAULT, from, to), Ok(expected.len()));
    assert!(frame.to_host(..).unwrap() == expected);
    drop((source, contexts.compressor));

    let mut output = DeviceBuffer::new(gpu(), len).unwrap();
    let (from, to) = (frame.slice(..).unwrap(), output.slice_mut(..).unwrap());
    assert_eq!(contexts.decompressor.decompress_into(Stream::DEFAULT, from, to), Ok(len));
    assert!(output.to_host(..).unwrap() == input);
}

#[test]
fn results_can_come_in_new_buffers_of_their_own_length() -> Result<()> {
    let Contexts { mut cpu, mut compressor, mut decompressor, .. } =
        Contexts::new(&CompressOptions::default());
    let mut decompress = |file: &[u8], limit| {
        decompressor.decompress(Stream::DEFAULT, upload(file, 1).slice(1..)?, limit)?.to_host(..)
    };
    for input in [text(1, 70_000), Vec::new()] {
        let frame =
            compressor.compress(Stream::DEFAULT, upload(&input, 0).slice(..)?)?.to_host(..)?;
        assert!(frame == cpu.compress(&input)?);
        assert!(decompress(&frame, input.len() as u64)? == input);
    }
    let frame = cpu.compress(&text(2, 3000))?;
    let joined = [frame.clone(), cpu.compress(b"north")?].concat();
    for (file, needed) in [(&frame, 3000), (&joined, 3005)] {
        assert_eq!(decompress(file, 2999), Err(Error::LimitExceeded { needed, limit: 2999 }));
    }
    let (whole, calls) = gfsst_gpu::diagnostics::count_calls(|| decompress(&joined, 3005));
    assert_eq!((whole?.len(), calls.launches), (3005, 2));
    let mut bad_block = joined.clone();
    bad_block[frame.len() / 2] ^= 1;
    let mut damaged = joined.clone();
    *damaged.last_mut().unwrap() ^= 1;
    for file in [
        &joined[..],
        &damaged,
        &bad_block,
        &joined[..frame.len() + 9],
        &frame[frame.len() - 32..],
        b"",
        b"x",
    ] {
        assert!(decompress(file, u64::MAX) == gfsst_core::decompress(file));
    }
    Ok(())
}
