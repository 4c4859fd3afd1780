//! Every path writes the naive scripts for the input's lines, and reads the input itself as scripts.

#![no_main]

use std::sync::LazyLock;

use gfsst_codec::arch::Isa;
use gfsst_codec::edits::{APPLY_SLACK, Block, MAX_BLOCK_VALUES, ScriptWriter, Scripts, naive};
use gfsst_codec::wide::{NaiveWide, Parse, decoder_of};
use gfsst_core::{Level, WideTable};
use gfsst_testkit::apply_edits;

static TABLE: LazyLock<WideTable> =
    LazyLock::new(|| WideTable::train_rows(99, |_| b"\xF9\x05north\xFE\xF8", Level::Default));
/// The length that a block of unknown scripts is given.
const ROOM: usize = 2000;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &input[..input.len().min(1500)];
    let values: Vec<&[u8]> = input.split(|&byte| byte == b'\n').take(MAX_BLOCK_VALUES).collect();
    let (text, mut offsets) = (values.concat(), vec![0]);
    values.iter().for_each(|value| offsets.push(offsets[offsets.len() - 1] + value.len() as u32));
    let level = [Level::Default, Level::Best][input.len() % 2];
    let scripts = naive::scripts(&values, level);
    let table = NaiveWide::new(&TABLE);
    let [codes, unknown] = [&scripts, input].map(|scripts| table.encode(scripts, Parse::Greedy));
    let count = input.iter().filter(|byte| (0xF8..=0xFA).contains(*byte)).count();

    for isa in Isa::supported() {
        let mut written = Vec::new();
        ScriptWriter::with_isa(isa).write(&text, &offsets, level, &mut written).unwrap();
        assert_eq!(written, scripts);

        let (mut memory, mut output) = (Scripts::with_isa(isa), vec![0; text.len() + APPLY_SLACK]);
        let block = Block { codes: &codes, values: values.len(), len: text.len() };
        memory.load(decoder_of(&TABLE), block).unwrap();
        assert_eq!(memory.decode(block, &mut output).unwrap(), offsets);
        assert!(output.starts_with(&text));

        let block = Block { codes: &unknown, values: count.clamp(1, MAX_BLOCK_VALUES), len: ROOM };
        let mut output = vec![0; ROOM + APPLY_SLACK];
        let all = u128::MAX >> (MAX_BLOCK_VALUES - block.values);
        _ = memory.decode_some(decoder_of(&TABLE), block, all ^ all >> 1, &mut output);
        if let Ok(bounds) = memory.decode_some(decoder_of(&TABLE), block, all, &mut output)
            && count == block.values
            && input[0] == 0xF8
        {
            let found = bounds.windows(2).map(|span| &output[span[0] as usize..span[1] as usize]);
            assert!(found.eq(apply_edits(input)));
        }
    }
});
