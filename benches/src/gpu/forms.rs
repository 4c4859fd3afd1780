//! Calls that give each row of a column as a view, a dictionary index, a length or a hash.

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::CudaSlice;
use gfsst_gpu::{DeviceRowsMut, Form, Selection};
use gfsst_strings::Strings;

use super::columns::{Offset, Rows};
use super::strings::UploadedColumn;
use super::{Call, Device, Loader};

const VIEW_LEN: usize = 16;
const MAX_INLINE_LEN: usize = 12;

/// The rows, and for hashes also those.
struct Expected {
    rows: Rows,
    hashes: Vec<i64>,
}

pub(super) fn loader<'a, O: Offset>(strings: &Strings, form: Form) -> Result<Loader<'a>> {
    let hashes = if let Form::Hashes { seed } = form { strings.hashes(seed)? } else { Vec::new() };
    let hashes = hashes.into_iter().map(u64::cast_signed).collect();
    let (expected, strings) =
        (Rc::new(Expected { rows: strings.decode()?.into(), hashes }), strings.clone());
    Ok(Box::new(move |device: &Device| {
        let source = UploadedColumn::new(device, &strings)?;
        let (rows, values) = (strings.len(), Selection::ALL.values_extent(&source.strings)?);
        let room = |is_used: bool, len: usize| if is_used { len } else { 0 };
        Ok(Box::new(FormCall::<O> {
            source,
            form,
            views: device.junk(room(form == Form::Views, VIEW_LEN * rows))?,
            numbers: device.junk(room(matches!(form, Form::Dictionary | Form::Lengths), rows))?,
            hashes: device.junk(expected.hashes.len())?,
            bytes: device.junk(room(matches!(form, Form::Views | Form::Dictionary), values.len))?,
            offsets: device.junk(room(form == Form::Dictionary, values.rows + 1))?,
            validity: device.junk(rows.div_ceil(8))?,
            expected: expected.clone(),
        }))
    }))
}

/// The buffers that its form does not use are empty.
struct FormCall<O> {
    source: UploadedColumn,
    form: Form,
    views: CudaSlice<u8>,
    /// Dictionary indices or lengths.
    numbers: CudaSlice<i32>,
    hashes: CudaSlice<i64>,
    bytes: CudaSlice<u8>,
    offsets: CudaSlice<O>,
    validity: CudaSlice<u8>,
    expected: Rc<Expected>,
}

impl<O: Offset> Call for FormCall<O> {
    fn run(&mut self) -> Result<()> {
        let UploadedColumn { device, strings, reader } = &mut self.source;
        let (numbers, bytes) =
            (device.lend_mut(&mut self.numbers), device.lend_mut(&mut self.bytes));
        let output = match self.form {
            Form::Views => DeviceRowsMut::views(device.lend_mut(&mut self.views), bytes),
            Form::Dictionary => {
                DeviceRowsMut::dictionary(numbers, bytes, device.lend_mut(&mut self.offsets))
            }
            Form::Hashes { seed } => DeviceRowsMut::hashes(device.lend_mut(&mut self.hashes), seed),
            _ => DeviceRowsMut::lengths(numbers),
        };
        let output = output.with_validity(device.lend_mut(&mut self.validity));
        reader.decode(device.stream(), strings, Selection::ALL, output)?;
        Ok(())
    }

    fn check(&mut self) -> Result<()> {
        let (device, Expected { rows, hashes }) = (&self.source.device, &*self.expected);
        if let Some(validity) = &rows.validity {
            device.check_output(validity.as_bytes(), &mut self.validity).context("the validity")?;
        }
        device.check_output(hashes, &mut self.hashes).context("the hashes")?;
        let (views, numbers) = (device.download(&self.views)?, device.download(&self.numbers)?);
        let (bytes, offsets) = (device.download(&self.bytes)?, device.download(&self.offsets)?);
        let buffers = Vec::from_iter(Form::view_buffers(bytes.len()).map(|buffer| &bytes[buffer]));
        let value = |index: usize| {
            let span =
                offsets.get(index..)?.first_chunk::<2>()?.map(|offset: O| offset.into() as usize);
            bytes.get(span[0]..span[1])
        };
        for (row, bounds) in rows.bounds.windows(2).enumerate() {
            let text = &rows.bytes[bounds[0]..bounds[1]];
            let is_null = rows.validity.as_ref().is_some_and(|validity| !validity.is_set(row));
            let is_right = match self.form {
                Form::Views => is_view_of(text, &views[VIEW_LEN * row..][..VIEW_LEN], &buffers),
                Form::Dictionary => is_null || value(numbers[row] as usize) == Some(text),
                Form::Lengths => numbers[row] as usize == text.len(),
                _ => true,
            };
            ensure!(is_right, "row {row} differs");
        }
        device.spoil(&mut self.views)?;
        device.spoil(&mut self.numbers)?;
        device.spoil(&mut self.offsets)?;
        device.spoil(&mut self.bytes)
    }
}

fn is_view_of(text: &[u8], view: &[u8], buffers: &[&[u8]]) -> bool {
    let [len, _, buffer, start] =
        bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|word| word as usize);
    let referred = || buffers.get(buffer)?.get(start..start + len);
    len == text.len()
        && match len {
            ..=MAX_INLINE_LEN => view[4..].starts_with(text),
            _ => text.starts_with(&view[4..8]) && referred() == Some(text),
        }
}
