//! The saved form in device memory, and copies on the caller's stream.

use fastrand::Rng;
use gfsst_gpu::diagnostics::count_calls;
use gfsst_gpu::{DeviceReader, DeviceStrings, Error, OwnedStream, PinnedBuffer, Result, Stream};
use gfsst_strings::{Options, Strings};
use gfsst_testkit::{reference_rows, sentences};

use super::{Uploaded, encode, random_column};
use crate::{UNTOUCHED, gpu, upload};

fn load(saved: &[u8], skew: usize) -> Result<Uploaded> {
    let strings = DeviceStrings::load(gpu(), Stream::DEFAULT, upload(saved, skew).slice(skew..)?)?;
    Ok(Uploaded { strings, reader: DeviceReader::new(gpu())? })
}

#[test]
fn a_column_loads_and_saves_the_cpus_bytes() -> Result<()> {
    let stream = OwnedStream::new(gpu())?;
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let (rows, strings) =
            if seed == 0 { (vec![], Strings::concat(&[])?) } else { random_column(&mut rng) };
        let (saved, skew) = (strings.to_bytes()?, rng.usize(..20));
        let mut column = load(&saved, skew)?;
        assert!(column.decode_all()? == rows, "seed {seed}");
        assert!(column.strings.save(stream.as_stream())?.to_host(..)? == saved, "seed {seed}");

        let uploaded = DeviceStrings::queue_upload(gpu(), stream.as_stream(), &strings)?;
        assert!(uploaded.download_on(stream.as_stream())?.to_bytes()? == saved);
        let mut output = upload(&vec![UNTOUCHED; saved.len() + 1], skew);
        assert_eq!(uploaded.queue_save(Stream::DEFAULT, output.slice_mut(skew..)?)?, saved.len());
        assert!(output.to_host(skew..)? == [&saved[..], &[UNTOUCHED]].concat());
        let (needed, short) = (saved.len() as u64, output.slice_mut(..saved.len() - 1)?);
        assert_eq!(
            uploaded.queue_save(Stream::DEFAULT, short),
            Err(Error::OutputTooSmall { needed, available: needed - 1 })
        );
    }
    Ok(())
}

#[test]
fn stored_files_load_alone_and_joined() -> Result<()> {
    let read = |name| {
        std::fs::read(format!(
            "{}/../gfsst-strings/tests/fixtures/{name}.strings",
            env!("CARGO_MANIFEST_DIR")
        ))
    };
    let names = [
        "v1/parts",
        "v2/skippable",
        "v2/wide",
        "v2/edits",
        "v2/numbers",
        "v2/tokens",
        "v2/compact",
    ];
    let joined = names.into_iter().map(read).collect::<std::io::Result<Vec<_>>>()?.concat();
    let mut column = load(&joined, 0)?;
    assert!(column.decode_all()? == reference_rows(&joined));
    assert!(
        column.strings.save(Stream::DEFAULT)?.to_host(..)?
            == Strings::from_bytes(joined)?.to_bytes()?
    );
    Ok(())
}

#[test]
fn damage_gives_the_cpus_error() -> Result<()> {
    let saved = encode(&sentences(1, 1500, 40), &Options::default()).to_bytes()?;
    let flipped = (0..saved.len())
        .filter(|&at| at < 100 || at + 120 > saved.len() || at % 1000 == 0)
        .step_by(5)
        .map(|at| {
            let mut file = saved.clone();
            file[at] ^= 16;
            file
        });
    for file in flipped.chain([0, 31, 5000, saved.len() - 1].map(|len| saved[..len].to_vec())) {
        let expected =
            Strings::from_bytes(file.clone()).and_then(|strings| strings.check()).unwrap_err();
        assert_eq!(load(&file, 0).map(drop), Err(expected));
    }
    Ok(())
}

#[test]
fn the_data_never_crosses_the_bus() -> Result<()> {
    let rows = (0..4000).map(|seed| Some(gfsst_testkit::noise(seed, 100))).collect();
    let saved =
        upload(&encode(&rows, &Options::default().with_codec(super::CODECS[0])).to_bytes()?, 0);
    let (again, counts) = count_calls(|| {
        DeviceStrings::load(gpu(), Stream::DEFAULT, saved.slice(..)?)?.save(Stream::DEFAULT)
    });
    assert_eq!(again?.len(), saved.len());
    assert!(20 * (counts.uploaded + counts.downloaded) < saved.len() as u64, "{counts:?}");
    Ok(())
}

#[test]
fn a_column_goes_up_and_comes_down_with_no_wait() -> Result<()> {
    // Its parts end within the buffers of an upload, and it fills more than one of those.
    let rows = (0..3).map(|seed| Some(gfsst_testkit::noise(seed, 600_001))).collect();
    let part = encode(&rows, &Options::default().with_codec(super::CODECS[0]));
    let saved = part.to_bytes()?.repeat(3);
    let strings = Strings::from_bytes(saved)?;
    let (expected, stream) = (strings.to_bytes()?, OwnedStream::new(gpu())?);
    let mut pinned = PinnedBuffer::new(gpu(), expected.len())?;
    let (len, counts) = count_calls(|| {
        let uploaded = DeviceStrings::queue_upload(gpu(), stream.as_stream(), &strings)?;
        drop(strings);
        uploaded.queue_save(Stream::DEFAULT, pinned.slice_mut(..)?)
    });
    assert_eq!((len?, counts.waits), (expected.len(), 0));
    assert!(pinned.bytes()? == expected);

    let (loaded, counts) =
        count_calls(|| DeviceStrings::load(gpu(), Stream::DEFAULT, pinned.slice(..)?));
    assert_eq!((loaded?.len(), counts.waits), (9, 2));
    Ok(())
}
