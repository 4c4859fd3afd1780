//! Writes the selected rows of a column, in any form.
//!
//! A mask first becomes a list of indices. What follows is one of the [`Route`]s.

use bytemuck::Zeroable;
use gfsst_core::Result;

use super::launch::{Launcher, carve_sums};
use super::layout::{
    Count, DecodeParams, FinishParams, MaskParams, Pick, RowsOutput, RowsParams, Values, WarpSums,
};
use super::new_rows::RowsAllocator;
use super::scope::Scope;
use super::{Form, Selection, decode};
use crate::call::Carver;
use crate::common::layout::{Offsets, WARP_LANES};
use crate::driver::{Kernel, Module, module};
use crate::tuning;

static GATHER: Module = module!("gather");
static COUNT_SELECTED: Kernel<MaskParams> = Kernel::new(&GATHER, "count_selected");
static LIST_SELECTED: Kernel<MaskParams> = Kernel::new(&GATHER, "list_selected");
static MEASURE_PICKS: Kernel<RowsParams> = Kernel::new(&GATHER, "measure_picks");
static DECODE_PICKS: Kernel<RowsParams> = Kernel::new(&GATHER, "decode_picks");
static EXPAND: Module = module!("expand_values");
static MEASURE_EXPANSION: Kernel<RowsParams> = Kernel::new(&EXPAND, "measure_expansion");
static EXPAND_VALUES: Kernel<RowsParams> = Kernel::new(&EXPAND, "expand_values");
static COPY_CHUNKS: Kernel<RowsParams> = Kernel::new(&EXPAND, "copy_chunks");
static DESCRIBE: Module = module!("describe_rows");
static HASH_VALUES: Kernel<RowsParams> = Kernel::new(&DESCRIBE, "hash_values");
static DESCRIBE_ROWS: Kernel<RowsParams> = Kernel::new(&DESCRIBE, "describe_rows");

/// How a call gets from codes to its result.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// The rows are the values, so decoding those is all.
    Values,
    /// Each row is decoded from its own codes.
    Gather,
    /// A warp decodes each row to a slot in scratch, whatever its codec, and it is copied from there.
    Slots,
    /// All values are decoded to scratch, and copied from there to their rows.
    Expand,
    /// All values are decoded, and each row gets an item of fixed size.
    Describe,
}

impl Route {
    /// `rows` is the number of rows that are selected. For a mask it may be only an upper bound.
    fn choose(scope: &Scope, selection: &Selection, form: Form, rows: usize) -> Self {
        let totals = &scope.totals;
        let is_dense = selection.mask().is_none() && tuning::gathers_densely(rows, totals.values);
        let is_uneven =
            tuning::is_too_long_for_a_warp(scope.longest_value(), totals.values_len / 4);
        match (form, selection.is_whole(scope)) {
            (Form::Offsets, true) if totals.rows_are_values() => Self::Values,
            (Form::Offsets, is_whole) if is_whole || is_dense || is_uneven => Self::Expand,
            (Form::Offsets, _) if totals.are_values_coded() => Self::Gather,
            (Form::Offsets, _)
                if tuning::fills_few_slots(
                    rows,
                    scope.unevenness.slot_len.into(),
                    totals.values,
                    totals.values_len,
                ) =>
            {
                Self::Slots
            }
            (Form::Offsets, _) => Self::Expand,
            _ => Self::Describe,
        }
    }

    fn decodes_all_values(self) -> bool {
        !matches!(self, Self::Gather | Self::Slots)
    }
}

/// A call's route, and parameters that name only its scratch.
pub struct Plan {
    route: Route,
    decoding: DecodeParams,
    writing: RowsParams,
}

impl Plan {
    fn carve(
        scope: &Scope,
        selection: &Selection,
        form: Form,
        rows: usize,
        carver: &mut Carver,
    ) -> Self {
        let (route, totals) = (Route::choose(scope, selection, form, rows), &scope.totals);
        let (mut decoding, mut writing) = (DecodeParams::zeroed(), RowsParams::zeroed());
        if selection.mask().is_some() {
            writing.picker.indices =
                Offsets { address: carver.take::<u64>(rows), width: 8, unused: 0 };
        }
        if route.decodes_all_values() {
            decoding = decode::carve(scope, carver);
        }
        if route != Route::Values {
            writing.lens = carve_sums(scope.gpu(), carver, rows);
        }
        writing.findings = match (route, form) {
            (Route::Gather, _) => carver.take::<Pick>(rows),
            (Route::Expand | Route::Slots, _) => carver.take::<u32>(rows),
            (_, Form::Hashes { .. }) => carver.take::<u64>(totals.values),
            _ => 0,
        };
        // Whatever of the values the result does not hold itself goes to scratch.
        let are_rows_in_place =
            route == Route::Expand && selection.is_whole(scope) && !totals.has_repeats;
        match (route, form) {
            (Route::Values | Route::Gather, _) | (_, Form::Dictionary) => {}
            (Route::Slots, _) => {
                writing.slot_len = scope.unevenness.slot_len.into();
                writing.slots = decode::carve_padded(carver, rows * writing.slot_len as usize);
                writing.slot_spans = carver.take::<[u32; 2]>(rows);
            }
            _ if form == Form::Views || are_rows_in_place => {
                writing.values.offsets = decode::carve_offsets(scope, carver);
            }
            _ => writing.values = decode::carve_values(scope, carver),
        }
        Self { route, decoding, writing }
    }
}

/// Lays out the scratch for a result of up to `rows` rows: that for counting a mask's, and the plan's.
pub fn carve(
    scope: &Scope,
    selection: &Selection,
    form: Form,
    rows: usize,
    carver: &mut Carver,
) -> (Option<WarpSums>, Plan) {
    // A lane counts eight rows of a mask at a time.
    let counts = selection.mask().map(|_| carve_sums(scope.gpu(), carver, scope.rows.div_ceil(8)));
    (counts, Plan::carve(scope, selection, form, rows, carver))
}

/// Queues a whole call. With an `allocator`, it waits for each size that only the device can tell,
/// and allocates the rest of the output then.
///
/// # Safety
///
/// The launcher's scope must be that of `selection`. `output` must be in `form`, with room for
/// [`Selection::most_rows`] and [`Form::known_len`]. Both must be lent to the call, or outlast it.
pub unsafe fn launch(
    launcher: &mut Launcher,
    selection: &Selection,
    form: Form,
    mut output: RowsOutput,
    mut allocator: Option<&mut RowsAllocator>,
) -> Result<()> {
    let scope = launcher.scope;
    let (counts, mut plan) =
        launcher.scratch(|carver| carve(scope, selection, form, output.rows as usize, carver))?;
    let mut picker = selection.row_picker(output.rows);

    if let Some((mask, counts)) = selection.mask().zip(counts) {
        let counting = MaskParams { mask, counts, ..Zeroable::zeroed() };
        // SAFETY: it reads the mask, and writes only the counts.
        unsafe {
            launcher
                .launch_and_scan(&COUNT_SELECTED, counts, |call| MaskParams { call, ..counting })
        }?;
        if let Some(allocator) = &mut allocator {
            let rows = allocator.wait_for_total(counts)? as usize;
            allocator.allocate_rows(&mut output, rows)?;
            plan = allocator.scratch(|carver| Plan::carve(scope, selection, form, rows, carver))?;
        }
        (picker.indices, picker.count, picker.room) =
            (plan.writing.picker.indices, counts.total(), output.rows);
        let listing = |call| MaskParams {
            call,
            indices: picker.indices,
            max_indices: picker.room,
            ..counting
        };
        // SAFETY: no row is listed unless there is room for all.
        unsafe { launcher.launch(&LIST_SELECTED, counts.count as usize, listing) }?;
    }

    let Plan { route, decoding, writing } = plan;
    let is_whole = selection.is_whole(scope);
    let mut params = RowsParams { picker, output, is_whole_column: is_whole.into(), ..writing };
    match (route, form) {
        (Route::Values, _) | (_, Form::Dictionary) => {
            params.values = Values { bytes: output.bytes, offsets: output.offsets };
        }
        (_, Form::Views) => params.values.bytes = output.bytes,
        _ => {}
    }
    if route.decodes_all_values() {
        let row_bytes = if route == Route::Expand && is_whole { output.bytes } else { 0 };
        let all_valid = if route == Route::Values { output.validity } else { 0 };
        // SAFETY: each place is either scratch of the plan, or has room for the form's known length.
        unsafe {
            decode::launch(
                launcher,
                DecodeParams { values: params.values, row_bytes, all_valid, ..decoding },
            )
        }?;
    }

    let known_len = form.known_len(scope, selection);
    // SAFETY: the parameters have their picker, their output and the scratch of their route.
    unsafe {
        match route {
            Route::Values => {}
            Route::Describe => describe(launcher, form, params)?,
            _ => {
                write_text(launcher, route, &mut params, allocator.filter(|_| known_len.is_none()))?
            }
        }
    }
    let result = FinishParams {
        indices: picker.indices,
        output: params.output,
        rows: picker.count,
        len: known_len.map_or(params.lens.total(), Count::known),
        ..Zeroable::zeroed()
    };
    // SAFETY: it writes only the first offset.
    unsafe { launcher.finish(result) }
}

/// Measures the rows, and then writes their offsets and their bytes.
///
/// # Safety
///
/// `params` must have all that the `route` needs, but for what the `allocator` adds.
unsafe fn write_text(
    launcher: &mut Launcher,
    route: Route,
    params: &mut RowsParams,
    allocator: Option<&mut RowsAllocator>,
) -> Result<()> {
    let (scope, lens) = (launcher.scope, params.lens);
    let (measure, write) = match route {
        Route::Gather => (&MEASURE_PICKS, &DECODE_PICKS),
        _ => (&MEASURE_EXPANSION, &EXPAND_VALUES),
    };
    if route == Route::Slots {
        let rows = params.picker.room as usize;
        // SAFETY: it checks each index and each code, and writes only within the row's slot.
        unsafe {
            launcher.launch(&decode::DECODE_TO_SLOTS, rows, |call| RowsParams { call, ..*params })
        }?;
    }
    // SAFETY: it checks each index and each code, and writes only scratch and validity.
    unsafe { launcher.launch_and_scan(measure, lens, |call| RowsParams { call, ..*params }) }?;
    if let Some(allocator) = allocator {
        let len = allocator.wait_for_total(lens)?;
        allocator.allocate_bytes(&mut params.output, len)?;
    }
    let copies = (params.values.bytes | params.slots) != 0;
    let copies_chunks = copies && tuning::copies_chunks(scope.longest_value());
    let with_call = |call| RowsParams { call, copies_chunks: copies_chunks.into(), ..*params };
    // SAFETY: rows are written only if all have passed those checks, and the result fits.
    unsafe {
        launcher.launch(write, lens.count as usize, with_call)?;
        let warps =
            if copies_chunks { tuning::string_reading_warps(scope.gpu(), usize::MAX) } else { 0 };
        launcher.launch(&COPY_CHUNKS, warps, with_call)
    }
}

/// # Safety
///
/// `params` must have its decoded values, and an item for each row.
unsafe fn describe(launcher: &mut Launcher, form: Form, params: RowsParams) -> Result<()> {
    let with_call = |call| RowsParams { call, ..params };
    let hashed = if let Form::Hashes { .. } = form { launcher.scope.totals.values } else { 0 };
    // SAFETY: these do nothing after bad codes, and write no row unless there is room for all.
    unsafe {
        launcher.launch(&HASH_VALUES, hashed.div_ceil(WARP_LANES), with_call)?;
        launcher.launch(&DESCRIBE_ROWS, params.lens.count as usize, with_call)
    }
}
