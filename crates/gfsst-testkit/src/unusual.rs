//! Valid files that gfsst's own writer never makes.

use fastrand::Rng;

use crate::forge::{Item, Segment, forge};
use crate::inputs::{noise, text};
use crate::record::{BLOCK_TILES, MAX_INDEX_ENTRIES};

/// A valid file.
#[derive(Clone, Debug)]
pub struct Example {
    /// What is special about it.
    pub name: String,
    /// Its bytes.
    pub file: Vec<u8>,
    /// What it decodes to.
    pub decoded: Vec<u8>,
}

impl Example {
    /// About two kilobytes that have every kind of record, two indexes, two blocks and a raw tile.
    pub fn small() -> Self {
        let parts =
            [b"01234567".repeat(1030), b"north gate, north pier\xFF\n".repeat(13), noise(1, 9)];
        let tables =
            [&["01234567", "0123", "4567"][..], &["north ", "gate, ", "pier", "\n", "n"], &[]];
        let rng = &mut Rng::with_seed(1);
        let [mut first, second, third] = [0, 1, 2].map(|part| {
            let symbols = tables[part].iter().map(|symbol| symbol.as_bytes().to_vec()).collect();
            Segment::encode(rng, symbols, 8, &parts[part])
        });
        // The greedy parse keeps this segment short.
        first.tiles = parts[0].chunks(256).map(|tile| vec![2; tile.len() / 8]).collect();
        let note = Item::Other(200, b"a note".to_vec());
        let items = [Item::Data(first), note, Item::More, Item::Data(second), Item::Data(third)];
        Self::new("every kind of record", &items, parts.concat())
    }

    fn new(name: impl Into<String>, items: &[Item], decoded: Vec<u8>) -> Self {
        Self { name: name.into(), file: forge(items), decoded }
    }

    fn of_segment(
        name: impl Into<String>,
        symbols: Vec<Vec<u8>>,
        tile_log: u8,
        data: Vec<u8>,
    ) -> Self {
        let segment = Segment::encode(&mut Rng::with_seed(2), symbols, tile_log, &data);
        Self::new(name, &[Item::Data(segment)], data)
    }
}

/// Other tile sizes, skippable records, early indexes, odd tables and codes that are not greedy.
pub fn unusual_files() -> Vec<Example> {
    let mut files = vec![Example::small()];
    let rng = &mut Rng::with_seed(3);
    for tile_log in 8..=15 {
        // A whole block, a whole tile and a part of one, with a tile's worth of noise.
        let tile_len = 1 << tile_log;
        let mut data = text(tile_log.into(), (BLOCK_TILES + 1) * tile_len + 77);
        let symbols = pieces_of(rng, &data);
        data[2 * tile_len..][..tile_len].copy_from_slice(&noise(4, tile_len));
        files.push(Example::of_segment(format!("tile_log {tile_log}"), symbols, tile_log, data));
    }

    let data = text(5, 5000);
    let one_prefix: Vec<_> =
        (0..=254).map(|last| b"abc".iter().chain(&[last; 5]).copied().collect()).collect();
    let uses_all = [one_prefix.concat(), one_prefix.concat()].concat();
    files.extend([
        Example::of_segment("an empty table", Vec::new(), 11, data.clone()),
        Example::of_segment("an unused table", vec![b"unused".to_vec()], 11, data.clone()),
        Example::of_segment("255 long symbols in one hash slot", one_prefix, 11, uses_all),
        Example::of_segment("one symbol 255 times", vec![vec![0; 7]; 255], 9, vec![0; 5000]),
        Example::of_segment(
            "symbols of 255s",
            vec![vec![0xFF; 8], vec![0xFF; 2]],
            15,
            vec![0xFF; 70_000],
        ),
    ]);

    let symbols = pieces_of(rng, &data);
    let mut segment = |part: &[u8]| {
        let tile_log = rng.u8(8..=15);
        Item::Data(Segment::encode(rng, symbols.clone(), tile_log, part))
    };
    let skippable = |kind, len| Item::Other(kind, noise(6, len));
    let inner_frame = Item::Other(129, files[0].file.clone());
    let around = [
        skippable(128, 0),
        segment(&data[..1]),
        inner_frame,
        segment(&data[1..]),
        skippable(255, 300_000),
    ];
    let early = [
        Item::More,
        Item::More,
        segment(&data[..777]),
        Item::More,
        segment(&data[777..]),
        Item::More,
    ];
    let mixed: Vec<_> = data.chunks(313).map(&mut segment).collect();
    let mut full = vec![skippable(128, 0); MAX_INDEX_ENTRIES - 1];
    full.extend([segment(&data[..9]), Item::More, segment(&data[9..])]);
    files.extend([
        Example::new("only a skippable record", &[skippable(200, 40)], Vec::new()),
        Example::new("skippable records around segments", &around, data.clone()),
        Example::new("empty and early indexes", &early, data.clone()),
        Example::new("a tile size for each segment", &mixed, data.clone()),
        Example::new("a full index", &full, data),
    ]);

    let short = || files.iter().filter(|example| example.file.len() < 50_000);
    let (file, decoded) = (short().flat_map(|e| &e.file), short().flat_map(|e| &e.decoded));
    let (file, decoded) = (file.copied().collect(), decoded.copied().collect());
    files.push(Example { name: "many such frames joined".into(), file, decoded });
    files
}

/// A full table of strings from `text`, with repeats and shared prefixes.
fn pieces_of(rng: &mut Rng, text: &[u8]) -> Vec<Vec<u8>> {
    let pieces = (0..228).map(|_| text[rng.usize(..text.len() - 8)..][..rng.usize(2..=8)].to_vec());
    pieces.chain((b'a'..=b'z').chain([b' ']).map(|byte| vec![byte])).collect()
}
