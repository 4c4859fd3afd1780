//! Rows as views, a dictionary, lengths and hashes.

use fastrand::Rng;
use gfsst_gpu::diagnostics::{Spread, force_spread};
use gfsst_gpu::{DeviceBuffer, DeviceRowsMut, Error, Form, Queue, Result, Selection, Stream};
use gfsst_strings::Options;
use gfsst_testkit::{Rows, noise};

use super::{Uploaded, bitmap, encode, random_column, rows_of};
use crate::{gpu, upload};

/// The rows of `selection`, by way of a dictionary and by way of views, each in just enough room.
fn by_dictionary_and_views(
    column: &mut Uploaded,
    selection: Selection,
    rows: usize,
) -> Result<[Rows; 2]> {
    let Uploaded { strings, reader } = column;
    let values = selection.values_extent(strings)?;
    let (mut bytes, mut validity) =
        (DeviceBuffer::new(gpu(), values.len)?, DeviceBuffer::new(gpu(), rows.div_ceil(8))?);
    let (mut indices, mut offsets) =
        (DeviceBuffer::new(gpu(), rows)?, DeviceBuffer::<i64>::new(gpu(), values.rows + 1)?);
    let output = DeviceRowsMut::dictionary(
        indices.slice_mut(..)?,
        bytes.slice_mut(..)?,
        offsets.slice_mut(..)?,
    );
    let extent = reader.decode(
        Stream::DEFAULT,
        strings,
        selection,
        output.with_validity(validity.slice_mut(..)?),
    )?;
    assert_eq!((extent.len, extent.rows), (values.len, rows));
    let dictionary = rows_of(&bytes.to_host(..)?, &offsets.to_host(..)?, None);
    let is_valid = bitmap(&validity.to_host(..)?, rows);
    let look_up = |(row, index): (usize, i32)| {
        is_valid.is_set(row).then(|| dictionary[index as usize].clone())?
    };
    let by_dictionary = indices.to_host(..)?.into_iter().enumerate().map(look_up).collect();

    let (mut views, mut bytes) =
        (DeviceBuffer::new(gpu(), 16 * rows)?, DeviceBuffer::new(gpu(), values.len)?);
    let mut scratch = DeviceBuffer::new(
        gpu(),
        reader.decode_scratch_len_as(strings, selection, rows, Form::Views),
    )?;
    let output = DeviceRowsMut::views(views.slice_mut(..)?, bytes.slice_mut(..)?)
        .with_validity(validity.slice_mut(..)?);
    reader.queue_decode(
        Queue::new(Stream::DEFAULT).with_scratch(scratch.slice_mut(..)?),
        strings,
        selection,
        output,
    )?;
    assert_eq!(reader.result()?, extent);
    assert!(bitmap(&validity.to_host(..)?, rows) == is_valid);
    let bytes = bytes.to_host(..)?;
    let follow = |(row, view): (usize, &[u8])| {
        let [len, _, buffer, start] =
            bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|word| word as usize);
        let value = if len <= 12 { &view[4..][..len] } else { &bytes[start..][..len] };
        assert!(if len <= 12 {
            view[4 + len..].iter().all(|&byte| byte == 0)
        } else {
            buffer == 0 && view[4..8] == value[..4]
        });
        is_valid.is_set(row).then(|| value.to_vec())
    };
    Ok([by_dictionary, views.to_host(..)?.chunks(16).enumerate().map(follow).collect()])
}

fn lengths_and_hashes(
    column: &mut Uploaded,
    selection: Selection,
    rows: usize,
    seed: u64,
) -> Result<(Vec<u32>, Vec<u64>)> {
    let Uploaded { strings, reader } = column;
    let (mut lengths, mut hashes) =
        (DeviceBuffer::new(gpu(), rows)?, DeviceBuffer::new(gpu(), rows)?);
    reader.decode(
        Stream::DEFAULT,
        strings,
        selection,
        DeviceRowsMut::lengths(lengths.slice_mut(..)?),
    )?;
    reader.decode(
        Stream::DEFAULT,
        strings,
        selection,
        DeviceRowsMut::hashes(hashes.slice_mut(..)?, seed),
    )?;
    let lengths = lengths.to_host(..)?.into_iter().map(i32::cast_unsigned).collect();
    Ok((lengths, hashes.to_host(..)?.into_iter().map(i64::cast_unsigned).collect()))
}

#[test]
fn every_form_describes_the_selected_rows() -> Result<()> {
    for seed in 0..32 {
        force_spread([Spread::Fine, Spread::Coarse].get(seed as usize % 3).copied());
        let mut rng = Rng::with_seed(seed);
        let (rows, strings) = random_column(&mut rng);
        let start = rng.usize(..rows.len());
        let indices: Vec<i64> = (0..70).map(|_| rng.i64(0..rows.len() as i64)).collect();
        let mask: Vec<u8> = (start..rows.len()).map(|_| rng.u8(..2)).collect();
        let (indices_on_device, mask_on_device) =
            (DeviceBuffer::from_host(gpu(), &indices)?, upload(&mask, 0));
        let (selection, chosen): (_, Vec<usize>) = match seed % 4 {
            0 => (Selection::ALL, (0..rows.len()).collect()),
            1 => (Selection::range(start..rows.len()), (start..rows.len()).collect()),
            2 => (
                Selection::gather(indices_on_device.slice(..)?),
                indices.iter().map(|&row| row as usize).collect(),
            ),
            _ => (
                Selection::filter_bytes(mask_on_device.slice(..)?).within(start..rows.len()),
                (start..rows.len()).filter(|row| mask[row - start] != 0).collect(),
            ),
        };
        let expected: Rows = chosen.iter().map(|&row| rows[row].clone()).collect();
        let mut column = Uploaded::new(&strings)?;
        assert!(
            by_dictionary_and_views(&mut column, selection, chosen.len())?
                == [expected.clone(), expected],
            "seed {seed}"
        );
        let chosen = strings.take(chosen.into_iter().map(Some))?;
        let found = lengths_and_hashes(&mut column, selection, chosen.len(), seed)?;
        assert!(found == (chosen.lengths()?, chosen.hashes(seed)?), "seed {seed}");
    }
    Ok(())
}

#[test]
fn hashes_are_the_cpus_at_every_length() -> Result<()> {
    let lens = (0..330).chain([1023, 1024, 1025, 1088, 1089, 2048, 2049, 9000]);
    let rows: Rows = lens.map(|len| Some(noise(len as u64, len))).collect();
    let strings = encode(&rows, &Options::default());
    let mut column = Uploaded::new(&strings)?;
    for seed in [0, 1, 0xFEDC_BA98_7654_3210] {
        assert_eq!(
            lengths_and_hashes(&mut column, Selection::ALL, rows.len(), seed)?.1,
            strings.hashes(seed)?
        );
    }
    Ok(())
}

#[test]
fn too_little_room_is_named() -> Result<()> {
    let rows: Rows = ["north", "south", "north"].map(|row| Some(row.into())).into();
    let Uploaded { strings, mut reader } =
        Uploaded::new(&encode(&rows, &Options::default().with_dictionary(true)))?;
    let (mut bytes, mut views) = (DeviceBuffer::new(gpu(), 10)?, DeviceBuffer::new(gpu(), 64)?);
    let (mut indices, mut offsets) =
        (DeviceBuffer::new(gpu(), 3)?, DeviceBuffer::<i32>::new(gpu(), 2)?);
    let mut refusal = |output: DeviceRowsMut| {
        reader.decode(Stream::DEFAULT, &strings, Selection::ALL, output).unwrap_err()
    };
    let few_offsets = DeviceRowsMut::dictionary(
        indices.slice_mut(..)?,
        bytes.slice_mut(..)?,
        offsets.slice_mut(..)?,
    );
    assert!(refusal(few_offsets).to_string().contains("needs 3 offsets"));
    assert!(
        refusal(DeviceRowsMut::lengths(indices.slice_mut(..2)?))
            .to_string()
            .contains("3 rows are selected")
    );
    assert!(
        refusal(DeviceRowsMut::views(views.slice_mut(8..)?, bytes.slice_mut(..)?))
            .to_string()
            .contains("aligned")
    );
    let few_bytes = DeviceRowsMut::views(views.slice_mut(..)?, bytes.slice_mut(..9)?);
    assert_eq!(refusal(few_bytes), Error::OutputTooSmall { needed: 10, available: 9 });
    Ok(())
}
