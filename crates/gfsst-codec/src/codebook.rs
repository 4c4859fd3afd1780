//! Symbols and their codes, as plain data with no look-up structures.

/// The code that marks the next byte as a literal.
pub const ESCAPE: u8 = 255;
/// The most symbols in a table.
pub const MAX_SYMBOLS: usize = 255;
/// The most bytes in a symbol.
pub const MAX_SYMBOL_LEN: usize = 8;
/// Slots in the hash index of symbols of three bytes or more.
pub const HASH_SLOTS: usize = 1024;
/// The multiplier of [`hash_slot`]. Its low byte is zero, so the fourth input byte drops out.
pub const HASH_MULTIPLIER: u32 = 0x3779_B100;

/// The slot of a long symbol, or of input, whose first three bytes are the low ones of `word`.
#[inline(always)]
pub fn hash_slot(word: u64) -> usize {
    ((word as u32).wrapping_mul(HASH_MULTIPLIER) >> (32 - HASH_SLOTS.ilog2())) as usize
}

/// One to eight bytes that a code stands for. Ordered by length, then by word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol {
    len: u8,
    word: u64,
}

impl Symbol {
    /// The low `len` bytes of `word`, or `None` unless `len` is 1 to 8.
    #[inline]
    pub fn new(word: u64, len: usize) -> Option<Self> {
        (1..=MAX_SYMBOL_LEN)
            .contains(&len)
            .then(|| Self { len: len as u8, word: word & (u64::MAX >> (64 - 8 * len)) })
    }

    /// The symbol for `bytes`, or `None` unless there are 1 to 8 of them.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut word = [0; MAX_SYMBOL_LEN];
        word.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Self::new(u64::from_le_bytes(word), bytes.len())
    }

    /// The bytes in little-endian order, zero above the last.
    #[inline]
    pub fn word(self) -> u64 {
        self.word
    }

    /// How many bytes there are.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a symbol is never empty")]
    pub fn len(self) -> usize {
        usize::from(self.len)
    }

    /// The bytes in order.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        self.word.to_le_bytes().into_iter().take(self.len())
    }
}

/// Up to 255 symbols in code order. Any order, repeats and hash collisions are allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Codebook {
    words: [u64; 256],
    lens: [u8; 256],
    count: u8,
}

impl Default for Codebook {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Codebook {
    /// The table under which every byte is escaped.
    pub const EMPTY: Self = Self { words: [0; 256], lens: [0; 256], count: 0 };

    /// Numbers `symbols` from zero, or returns `None` if there are more than 255.
    pub fn from_symbols(symbols: impl IntoIterator<Item = Symbol>) -> Option<Self> {
        let mut book = Self::EMPTY;
        symbols.into_iter().all(|symbol| book.push(symbol)).then_some(book)
    }

    /// Gives `symbol` the next code. Returns `false`, changing nothing, if the table is full.
    #[inline]
    pub fn push(&mut self, symbol: Symbol) -> bool {
        let code = self.len();
        if code < MAX_SYMBOLS {
            (self.words[code], self.lens[code]) = (symbol.word, symbol.len);
            self.count += 1;
        }
        code < MAX_SYMBOLS
    }

    /// How many symbols there are.
    #[inline]
    pub fn len(&self) -> usize {
        usize::from(self.count)
    }

    /// Whether there are no symbols.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The symbol of `code`, if it has one.
    #[inline]
    pub fn get(&self, code: u8) -> Option<Symbol> {
        let code = usize::from(code);
        (code < self.len()).then(|| Symbol { len: self.lens[code], word: self.words[code] })
    }

    /// The symbols in code order.
    pub fn symbols(&self) -> impl DoubleEndedIterator<Item = Symbol> + ExactSizeIterator + Clone {
        (0..self.len()).map(|code| Symbol { len: self.lens[code], word: self.words[code] })
    }

    /// Every code's word: zero for the escape and for unused codes.
    #[inline]
    pub fn words(&self) -> &[u64; 256] {
        &self.words
    }

    /// Every code's length: at most 8, and zero for the escape and for unused codes.
    #[inline]
    pub fn lens(&self) -> &[u8; 256] {
        &self.lens
    }

    /// The same symbols, shortest first as frames need them. Equal lengths keep their order.
    pub fn sorted_by_length(&self) -> Self {
        let mut sorted = Self::EMPTY;
        for len in 1..=MAX_SYMBOL_LEN {
            for symbol in self.symbols().filter(|symbol| symbol.len() == len) {
                sorted.push(symbol);
            }
        }
        sorted
    }
}
