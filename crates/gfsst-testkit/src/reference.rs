//! The plainest reader of frames.

use crc32c::crc32c;

use crate::record::*;

/// What `file` decodes to, or `None` if it breaks any rule of the format.
pub fn reference_decode(file: &[u8]) -> Option<Vec<u8>> {
    reference_decode_with(file, None)
}

/// As [`reference_decode`], where frames may name the table of `symbols`.
pub fn reference_decode_with(mut file: &[u8], symbols: Option<&[&[u8]]>) -> Option<Vec<u8>> {
    let (mut decoded, mut ledger) = (Vec::new(), Ledger::default());
    let mut starts_frame = true;
    loop {
        let header = Header::read(file)?;
        if std::mem::take(&mut starts_frame) && header.kind == NAMED {
            decode_named_frame(&mut file, symbols, &mut decoded)?;
            if file.is_empty() {
                return Some(decoded);
            }
            starts_frame = true;
            continue;
        }
        if header.kind == INDEX {
            let closer = Header::read(file.get(HEADER_LEN + ledger.entries.len()..)?)?.kind;
            require(closer == MORE || closer == END)?;
            file = file.strip_prefix(&ledger.close(closer)[..])?;
            if closer == END && file.is_empty() {
                return Some(decoded);
            }
            starts_frame = closer == END;
            continue;
        }
        let stored_header = file.split_off(..HEADER_LEN)?;
        let body = file.split_off(..header.body_len)?;
        require(stored_header == header.to_bytes() && body.len() == padded(body.len()))?;
        require(!header.is_version_2 && header.raw_pos == ledger.raw_pos)?;
        require(ledger.entries.len() / HEADER_LEN < MAX_INDEX_ENTRIES)?;
        ledger.add(stored_header);
        if header.kind == DATA {
            decode_segment(header, body, &mut decoded)?;
        } else {
            require(header.kind >= FIRST_SKIPPABLE && header.tile_log == 0 && header.raw_len == 0)?;
            require(crc32c(body) == header.meta_crc)?;
        }
    }
}

/// The table of `symbols` in the order of a frame's codes, and the identity by which frames name it.
fn named_table<'a>(symbols: &[&'a [u8]]) -> (Vec<&'a [u8]>, u32) {
    let mut sorted = symbols.to_vec();
    sorted.sort_by_key(|symbol| symbol.len());
    let count = |len| symbols.iter().filter(|symbol| symbol.len() == len).count() as u8;
    let stored: Vec<u8> = (1..=8).map(count).chain(sorted.concat()).collect();
    (sorted, crc32c(&stored))
}

/// Takes a frame that names its table off the front of `file`.
fn decode_named_frame(
    file: &mut &[u8],
    symbols: Option<&[&[u8]]>,
    decoded: &mut Vec<u8>,
) -> Option<()> {
    let table = symbols.map(named_table);
    for number in 0.. {
        let header = Header::read(file)?;
        require(file.split_off(..HEADER_LEN)? == header.to_bytes())?;
        require(header.is_version_2 && header.kind == NAMED && header.tile_log == 11)?;
        require(header.raw_pos >> 32 == number && header.raw_len <= FULL_NAMED_LEN)?;
        let body = file.split_off(..header.body_len)?;
        require(crc32c(body) == header.meta_crc)?;
        if header.raw_len == 0 {
            return require(body.is_empty());
        }
        let (symbols, _) = table.as_ref().filter(|&&(_, id)| id == header.raw_pos as u32)?;
        // With its last size and its padding put in, the body is a block like any other.
        let (sizes, tiles) = body.split_at_checked(2 * (header.raw_len.div_ceil(2048) - 1))?;
        let others = sizes.as_chunks().0.iter().map(|&size| usize::from(u16::from_le_bytes(size)));
        let last = u16::try_from(tiles.len().checked_sub(others.sum())?).ok()?;
        let mut block = [sizes, &last.to_le_bytes(), tiles].concat();
        block.resize(padded(block.len()), 0);
        decode_block(symbols, 2048, header.raw_len, &block, decoded)?;
        if header.raw_len < FULL_NAMED_LEN {
            break;
        }
    }
    Some(())
}

fn decode_segment(header: Header, body: &[u8], decoded: &mut Vec<u8>) -> Option<()> {
    require((8..=15).contains(&header.tile_log) && (1..=1 << 28).contains(&header.raw_len))?;
    let block_len = BLOCK_TILES << header.tile_log;
    let mut blocks = body;
    let (counts, mut packed) = take_padded(&mut blocks, table_len(body)?)?.split_at(8);
    let directory = take_padded(&mut blocks, 8 * header.raw_len.div_ceil(block_len))?;
    require(crc32c(&body[..body.len() - blocks.len()]) == header.meta_crc)?;
    let lens = (1..=8).flat_map(|len| std::iter::repeat_n(len, counts[len - 1].into()));
    let symbols = lens.map(|len| packed.split_off(..len)).collect::<Option<Vec<_>>>()?;
    require(symbols.len() <= 255)?;

    let mut start = 0;
    for (number, entry) in directory.chunks(8).enumerate() {
        let end = get_u32(entry, 0)? as usize;
        let block = blocks.get(start..end)?;
        require(crc32c(block) == get_u32(entry, 4)?)?;
        let raw_len = block_len.min(header.raw_len - number * block_len);
        decode_block(&symbols, 1 << header.tile_log, raw_len, block, decoded)?;
        start = end;
    }
    require(start == blocks.len())
}

fn decode_block(
    symbols: &[&[u8]],
    tile_len: usize,
    raw_len: usize,
    block: &[u8],
    decoded: &mut Vec<u8>,
) -> Option<()> {
    let (sizes, mut rest) = block.split_at_checked(2 * raw_len.div_ceil(tile_len))?;
    for (number, &size) in sizes.as_chunks().0.iter().enumerate() {
        let (start, len) = (decoded.len(), tile_len.min(raw_len - number * tile_len));
        let tile = rest.split_off(..usize::from(u16::from_le_bytes(size)))?;
        require(tile.len() <= len)?;
        let mut codes = tile.iter();
        while let Some(&code) = codes.next() {
            match code {
                _ if tile.len() == len => decoded.push(code),
                ESCAPE => decoded.push(*codes.next()?),
                _ => decoded.extend(*symbols.get(usize::from(code))?),
            }
        }
        require(decoded.len() - start == len)?;
    }
    require(padded(block.len() - rest.len()) == block.len() && is_zero(rest))
}

/// Takes `len` bytes, and their padding, off the front of `bytes`.
fn take_padded<'a>(bytes: &mut &'a [u8], len: usize) -> Option<&'a [u8]> {
    let (part, padding) = bytes.split_off(..padded(len))?.split_at(len);
    is_zero(padding).then_some(part)
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
