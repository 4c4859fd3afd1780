//! What a context promises from one call to the next.

use gfsst_pipeline::{CompressOptions, Corruption, Error, Level, RangeReader, compress};

use crate::samples::{compressor, decompressor, frame, mixed, segments_of, text};

const LEVELS: [Level; 3] = [Level::Fast, Level::Default, Level::Best];

fn varied_inputs() -> Vec<Vec<u8>> {
    let lens = [70_000, 0, 1, 300_000, 2048, 5, 65_536, 9000];
    lens.into_iter().zip(0..).map(|(len, seed)| mixed(seed, len)).collect()
}

fn pairs<'a>(inputs: &'a [Vec<u8>], outputs: &'a mut [Vec<u8>]) -> Vec<(&'a [u8], &'a mut [u8])> {
    inputs.iter().zip(outputs).map(|(input, output)| (&input[..], &mut output[..])).collect()
}

#[test]
fn one_shot_calls_and_both_crates_give_the_same_bytes() {
    let mut compressor = compressor(&CompressOptions::default());
    for input in varied_inputs() {
        let frame = compressor.compress(&input).unwrap();
        assert!(compress(&input).unwrap() == frame);
        assert!(gfsst_core::compress(&input).unwrap() == frame);
        assert!(gfsst_pipeline::decompress(&frame).unwrap() == input);
        assert!(gfsst_core::decompress(&frame).unwrap() == input);
    }
}

#[test]
fn contexts_stay_right_after_errors_and_changes_of_table_size_and_level() {
    let table = RangeReader::open(compress(&text(0, 9000)).unwrap()).unwrap().table(0).unwrap();
    let levels = LEVELS.map(|level| CompressOptions::default().with_level(level));
    let all_options =
        [&levels[..], &[segments_of(40_000), segments_of(40_000).with_table(table)]].concat();
    let mut compressors: Vec<_> = all_options.iter().map(compressor).collect();
    let mut decompressor = decompressor(0);
    for input in varied_inputs() {
        for (options, compressor) in all_options.iter().zip(&mut compressors) {
            let expected = frame(&input, options);
            let (len, mut output) = (expected.len(), vec![0; expected.len()]);
            for available in [len / 2, len - 1] {
                let error = compressor.compress_into(&input, &mut output[..available]);
                let (needed, available) = (len as u64, available as u64);
                assert_eq!(error, Err(Error::OutputTooSmall { needed, available }));
            }
            assert_eq!(compressor.compress_into(&input, &mut output), Ok(len));
            assert!(output == expected, "{options:?}, {}", input.len());

            output[len / 2] ^= 1;
            assert!(decompressor.decompress(&output).is_err());
            assert!(decompressor.decompress(&expected).unwrap() == input);
        }
    }
}

#[test]
fn any_thread_count_gives_the_same_bytes() {
    let input = [mixed(1, 700_000), text(2, 900_000)].concat();
    for level in LEVELS {
        for segment_size in [500_000, 2 << 20] {
            let options = segments_of(segment_size).with_level(level);
            let expected = frame(&input, &options.clone().with_threads(1));
            for threads in [0, 3, 16] {
                assert!(frame(&input, &options.clone().with_threads(threads)) == expected);
                assert!(decompressor(threads).decompress(&expected).unwrap() == input);
            }
        }
    }
}

#[test]
fn a_batch_equals_single_calls_and_a_bad_stream_spoils_no_other() {
    let inputs = varied_inputs();
    for threads in [1, 3] {
        let mut compressor = compressor(&CompressOptions::default().with_threads(threads));
        let mut frames: Vec<_> = inputs.iter().map(|input| compress(input).unwrap()).collect();
        let mut outputs: Vec<_> = frames.iter().map(|frame| vec![0; frame.len()]).collect();
        outputs[3].pop();
        let results = compressor.compress_batch(&mut pairs(&inputs, &mut outputs));
        assert_eq!(results.len(), inputs.len());
        for (stream, result) in results.iter().enumerate() {
            match stream {
                3 => assert!(matches!(result, Err(Error::OutputTooSmall { .. }))),
                _ => assert!(
                    *result == Ok(frames[stream].len()) && outputs[stream] == frames[stream]
                ),
            }
        }

        let in_last_block = frames[0].len() - 200;
        frames[0][in_last_block] ^= 1;
        frames[4].pop();
        let mut outputs: Vec<_> = inputs.iter().map(|input| vec![0; input.len()]).collect();
        outputs[6].pop();
        let mut decompressor = decompressor(threads);
        let results = decompressor.decompress_batch(&mut pairs(&frames, &mut outputs));
        assert_eq!(results.len(), inputs.len());
        for (stream, result) in results.iter().enumerate() {
            match (stream, result) {
                (0, Err(Error::Corrupt { cause: Corruption::BlockChecksum, .. }))
                | (4, Err(Error::Truncated { .. }))
                | (6, Err(Error::OutputTooSmall { .. })) => {}
                (0 | 4 | 6, _) => panic!("stream {stream} gave {result:?}"),
                _ => assert!(
                    *result == Ok(inputs[stream].len()) && outputs[stream] == inputs[stream]
                ),
            }
        }
        assert!(decompressor.decompress_batch(&mut []).is_empty());
        assert!(compressor.compress_batch(&mut []).is_empty());
    }
}
