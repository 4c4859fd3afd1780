//! Edits and packed alphabets, read as the specification has them.

/// The values that the joined `scripts` of one block stand for.
pub fn apply_edits(mut scripts: &[u8]) -> Vec<Vec<u8>> {
    let (mut values, mut base) = (Vec::<Vec<u8>>::new(), Vec::new());
    // Where the last copy ended in the base, and the bytes that have been written since.
    let (mut cursor, mut since) = (0, 0);
    while !scripts.is_empty() {
        let mut next = || usize::from(*scripts.split_off_first().unwrap());
        let copied = match next() {
            marker @ 0xF8..=0xFA => {
                let distance = if marker == 0xFA { next() } else { marker - 0xF8 };
                base = values.get(values.len() - distance).cloned().unwrap_or_default();
                values.push(Vec::new());
                0..if marker == 0xF8 { 0 } else { next() }
            }
            0xFB => cursor + since..cursor + since + next(),
            0xFC => {
                let start = cursor + next();
                start..start + next()
            }
            0xFD => base.len() - next()..base.len(),
            0xFE => cursor + since..base.len(),
            byte => {
                let literal = if byte == 0xFF { 0xF8 + next() } else { byte };
                values.last_mut().unwrap().push(literal as u8);
                since += 1;
                continue;
            }
        };
        (cursor, since) = (copied.end, 0);
        values.last_mut().unwrap().extend(&base[copied]);
    }
    values
}

/// What gives the value that has `count` units from unit `first` on, under the packing `table`.
pub fn unpacker<'a>(table: &'a [u8], stream: &'a [u8]) -> impl Fn(usize, usize) -> Vec<u8> + 'a {
    let (prefix, rest) = table[4..].split_at(table[1].into());
    let (alphabets, positions) = rest.split_at(usize::from(table[2]) + 1);
    let positions = positions.as_chunks::<2>().0;
    let radix = |position: &[u8; 2]| usize::from(position[1] % 128) + 1;
    let width = move |field: &[[u8; 2]]| {
        field.iter().map(radix).product::<usize>().next_power_of_two().ilog2() as usize
    };
    let fields = positions.chunk_by(|_, next| next[1] < 128);
    let bits: usize = fields.clone().map(width).sum();
    let repeat = move |number: usize| {
        let (mut symbols, mut at) = (Vec::new(), number * bits);
        for field in fields.clone() {
            let bit = |k: usize| usize::from(stream[(at + k) / 8] >> ((at + k) % 8) & 1) << k;
            let mut fraction: usize = (0..width(field)).map(bit).sum();
            for position in field {
                fraction *= radix(position);
                symbols.push(alphabets[usize::from(position[0]) + (fraction >> width(field))]);
                fraction %= 1 << width(field);
            }
            at += width(field);
        }
        symbols
    };
    move |first, count| {
        let unit = if table[0] & 1 == 1 { positions.len() } else { 1 };
        let (first, count) = (first * unit, count * unit);
        let symbols = (first / positions.len()..).flat_map(&repeat).skip(first % positions.len());
        let padding = if table[0] & 2 == 2 { count.next_multiple_of(4) - count } else { 0 };
        prefix.iter().copied().chain(symbols.take(count)).chain(vec![b'='; padding]).collect()
    }
}
