//! Static prefix codes for the differences between up to three lanes and their prediction.
//!
//! One symbol covers all the lanes. Symbols 0 to 26 are the differences that are all -1, 0 or 1,
//! as three zigzag codes in base 3. The next give the width of the largest zigzag code, and each
//! lane follows in that many bits. The codes are canonical Huffman codes of the weights below.

use std::array::from_fn;

use crate::wire::{BitReader, BitWriter, low_mask, width};

const SMALL: usize = 27;
/// The widths that have a symbol each start at 2, and end here.
const WIDEST: u32 = 12;
/// Five bits of the width less one follow.
const WIDER: usize = SMALL + WIDEST as usize - 1;
/// Only for a rotation: its largest element is another, and two bits say which.
const NEW_AXIS: usize = WIDER + 1;
const SYMBOLS: usize = NEW_AXIS + 1;
const LONGEST: u32 = 10;

/// How large a difference to expect, judged from what both sides already know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Expect {
    /// Rounding noise.
    Fine,
    /// A few steps.
    Near,
    /// Some tens of steps.
    Far,
    /// Anything.
    Wide,
}

impl Expect {
    /// What a field's width says of the next field's.
    #[inline]
    pub fn after(width: u32) -> Self {
        const BY_WIDTH: [Expect; 8] = [
            Expect::Fine,
            Expect::Fine,
            Expect::Near,
            Expect::Near,
            Expect::Far,
            Expect::Far,
            Expect::Far,
            Expect::Wide,
        ];
        BY_WIDTH[width.min(7) as usize]
    }
}

/// For each expectation: the weight of a small difference in which 0, 1, 2 or 3 lanes are not zero.
const SMALL_WEIGHTS: [[u32; 4]; 4] = [
    [260, 64, 20, 7],
    [60, 24, 12, 7],
    [36, 6, 3, 2],
    [8, 6, 2, 2],
];
/// For each expectation: the weights of widths 2 to 12, of wider ones, and of a new axis.
const WIDTH_WEIGHTS: [[u32; SYMBOLS - SMALL]; 4] = [
    [8, 14, 12, 12, 12, 6, 3, 2, 2, 2, 2, 2, 8],
    [70, 250, 180, 110, 60, 24, 12, 4, 2, 2, 2, 2, 24],
    [24, 110, 180, 210, 190, 120, 60, 24, 8, 3, 2, 2, 40],
    [12, 60, 100, 130, 150, 150, 130, 100, 50, 24, 12, 30, 24],
];

pub(super) struct Table {
    /// Each symbol's code, first bit lowest, and its length.
    codes: [(u16, u8); SYMBOLS],
    /// For each value of the next bits: the symbol, and its length.
    lookup: [(u8, u8); 1 << LONGEST],
}

const fn weight(expect: usize, lanes: usize, symbol: usize) -> u32 {
    if symbol >= SMALL {
        return if symbol == NEW_AXIS && lanes < 3 {
            0
        } else {
            WIDTH_WEIGHTS[expect][symbol - SMALL]
        };
    }
    if symbol >= 3usize.pow(lanes as u32) {
        return 0;
    }
    let nonzero = !symbol.is_multiple_of(3) as usize
        + !(symbol / 3).is_multiple_of(3) as usize
        + (symbol >= 9) as usize;
    // With fewer lanes there are fewer small symbols to share the weight.
    SMALL_WEIGHTS[expect][nonzero] * [4, 2, 1][lanes - 1]
}

/// Huffman's lengths: the two lightest trees join, the lower symbol first on a tie.
const fn lengths(expect: usize, lanes: usize) -> [u8; SYMBOLS] {
    let (mut lengths, mut tree, mut weights) = ([0; SYMBOLS], [0; SYMBOLS], [0; SYMBOLS]);
    let mut i = 0;
    while i < SYMBOLS {
        (tree[i], weights[i]) = (i, weight(expect, lanes, i));
        i += 1;
    }
    loop {
        let (mut lightest, mut second, mut i) = (SYMBOLS, SYMBOLS, 0);
        while i < SYMBOLS {
            if weights[i] > 0 && (lightest == SYMBOLS || weights[i] < weights[lightest]) {
                (lightest, second) = (i, lightest);
            } else if weights[i] > 0 && (second == SYMBOLS || weights[i] < weights[second]) {
                second = i;
            }
            i += 1;
        }
        if second == SYMBOLS {
            return lengths;
        }
        (weights[lightest], weights[second], i) = (weights[lightest] + weights[second], 0, 0);
        while i < SYMBOLS {
            if tree[i] == lightest || tree[i] == second {
                (tree[i], lengths[i]) = (lightest, lengths[i] + 1);
            }
            i += 1;
        }
    }
}

const fn table(expect: usize, lanes: usize) -> Table {
    let lengths = lengths(expect, lanes);
    let mut table = Table {
        codes: [(0, 0); SYMBOLS],
        lookup: [(0, 0); 1 << LONGEST],
    };
    let (mut next, mut length) = (0u16, 1);
    while length <= LONGEST as u8 {
        let mut symbol = 0;
        while symbol < SYMBOLS {
            if lengths[symbol] == length {
                let code = next.reverse_bits() >> (16 - length);
                table.codes[symbol] = (code, length);
                let mut bits = code as usize;
                while bits < 1 << LONGEST {
                    table.lookup[bits] = (symbol as u8, length);
                    bits += 1 << length;
                }
                next += 1;
            }
            symbol += 1;
        }
        (next, length) = (next << 1, length + 1);
    }
    assert!(
        next == 2 << LONGEST,
        "a code is too long: raise the lowest weights"
    );
    table
}

const fn tables(lanes: usize) -> [Table; 4] {
    [
        table(0, lanes),
        table(1, lanes),
        table(2, lanes),
        table(3, lanes),
    ]
}

static TABLES: [[Table; 4]; 3] = [tables(1), tables(2), tables(3)];

/// The differences that each small symbol stands for.
static SMALL_DIFFERENCES: [[i32; 4]; WIDER] = {
    let (mut all, mut symbol) = ([[0; 4]; WIDER], 0);
    while symbol < SMALL {
        let digits = [0, -1, 1];
        all[symbol] = [
            digits[symbol % 3],
            digits[symbol / 3 % 3],
            digits[symbol / 9],
            0,
        ];
        symbol += 1;
    }
    all
};

/// Writes `actual - expected`, and gives its width, or 0 if it is small.
#[inline(always)]
pub(super) fn write<const N: usize>(
    actual: [i32; N],
    expected: [i32; N],
    expect: Expect,
    out: &mut BitWriter,
) -> u32 {
    let table = &TABLES[N - 1][expect as usize];
    let codes: [u32; N] = from_fn(|i| {
        let difference = actual[i].wrapping_sub(expected[i]);
        ((difference << 1) ^ (difference >> 31)) as u32
    });
    let largest = codes.into_iter().fold(0, u32::max);
    let width = width(largest.into());
    if width > WIDEST {
        let (code, length) = table.codes[WIDER];
        out.bits(
            u64::from(width - 1) << length | u64::from(code),
            u32::from(length) + 5,
        );
        codes
            .into_iter()
            .for_each(|code| out.bits(code.into(), width));
        return width;
    }
    let small = (
        codes.into_iter().rfold(0, |symbol, code| symbol * 3 + code) as usize,
        0,
        0,
    );
    let lanes = codes
        .into_iter()
        .rfold(0, |lanes, code| lanes << width | u64::from(code));
    let (symbol, lanes, width) = std::hint::select_unpredictable(
        largest <= 2,
        small,
        (SMALL + width as usize - 2, lanes, width),
    );
    let (code, length) = table.codes[symbol];
    out.bits(
        lanes << length | u64::from(code),
        u32::from(length) + width * N as u32,
    );
    width
}

/// Reads what [`write`] wrote: the actual lanes, and the width.
#[inline(always)]
pub(super) fn read<const N: usize>(
    expected: [i32; N],
    expect: Expect,
    bits: &mut BitReader<'_>,
) -> ([i32; N], u32) {
    let word = bits.peek();
    let (symbol, length) =
        TABLES[N - 1][expect as usize].lookup[(word & low_mask(LONGEST)) as usize];
    let symbol = usize::from(symbol);
    if symbol >= WIDER {
        bits.skip(length.into());
        return read_wider(expected, symbol, bits);
    }
    // Whether a difference is small is hard to foresee, so both kinds take one path: a small one
    // has no further bits, and the others have no small part.
    let width = (symbol + 2).saturating_sub(SMALL) as u32 * u32::from(symbol >= SMALL);
    bits.skip(usize::from(length) + width as usize * N);
    let (codes, small) = (word >> length, &SMALL_DIFFERENCES[symbol]);
    let lane = |i: usize| {
        add(
            expected[i].wrapping_add(small[i]),
            (codes >> (width * i as u32) & low_mask(width)) as u32,
        )
    };
    (from_fn(lane), width)
}

/// `lane` plus the difference that has this zigzag code.
#[inline(always)]
fn add(lane: i32, code: u32) -> i32 {
    lane.wrapping_add((code >> 1) as i32 ^ -((code & 1) as i32))
}

#[cold]
fn read_wider<const N: usize>(
    expected: [i32; N],
    symbol: usize,
    bits: &mut BitReader<'_>,
) -> ([i32; N], u32) {
    if symbol != WIDER {
        bits.fail();
    }
    let width = bits.bits(5) as u32 + 1;
    (
        expected.map(|lane| add(lane, bits.bits(width) as u32)),
        width,
    )
}

pub(super) fn write_new_axis(axis: i32, expect: Expect, out: &mut BitWriter) {
    let (code, length) = TABLES[2][expect as usize].codes[NEW_AXIS];
    out.bits(
        (axis as u64) << length | u64::from(code),
        u32::from(length) + 2,
    );
}

/// Reads a rotation's new axis, if that is what comes next.
#[inline]
pub(super) fn read_new_axis(expect: Expect, bits: &mut BitReader<'_>) -> Option<i32> {
    let (code, length) = TABLES[2][expect as usize].codes[NEW_AXIS];
    (bits.peek() & low_mask(length.into()) == u64::from(code))
        .then(|| (bits.bits(u32::from(length) + 2) >> length) as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip<const N: usize>(expect: Expect) {
        let magnitudes = (0..32)
            .flat_map(|shift| [1i32 << shift, (1i32 << shift).wrapping_neg()])
            .chain([0, i32::MAX]);
        let cases: Vec<[i32; N]> = magnitudes
            .flat_map(|big| {
                (0..27).map(move |i| from_fn(|lane| [0, big, 1][i / 3usize.pow(lane as u32) % 3]))
            })
            .collect();
        let mut out = BitWriter::new();
        let widths: Vec<_> = cases
            .iter()
            .map(|&case| {
                write(
                    case.map(|lane| lane.wrapping_add(7)),
                    [7; N],
                    expect,
                    &mut out,
                )
            })
            .collect();
        let mut bits = BitReader::new(out.as_bytes());
        for (case, width) in cases.into_iter().zip(widths) {
            assert_eq!(read([0; N], expect, &mut bits), (case, width));
        }
    }

    #[test]
    fn every_difference_comes_back_from_every_table() {
        for expect in [Expect::Fine, Expect::Near, Expect::Far, Expect::Wide] {
            round_trip::<1>(expect);
            round_trip::<2>(expect);
            round_trip::<3>(expect);
        }
    }
}
