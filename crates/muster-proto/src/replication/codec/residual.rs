//! Entropy-codes a residual: the differences between up to three lanes and their expected values.
//!
//! ```text
//! residual = (symbol | escape long:1 width*) difference*    a width has 4 bits, or 6 if long
//! ```
//!
//! A difference of width `w` takes `w` bits: itself if it is positive, and otherwise one less.
//! Whole residuals that are small are looked up, and that is most of them.

use std::array::from_fn;

use super::prefix_code::{Code, LONGEST, Symbol};
use crate::base::bits::{BitReader, BitWriter, low_mask, width};

/// Residuals of up to this many bits are read with one table lookup.
const SHORT_BITS: u32 = 10;
/// Differences from minus this to one less than it are written with one table lookup.
const SHORT_RANGE: i32 = 8;
/// Tables are indexed by four bits for each lane.
const ENTRIES: usize = 1 << 12;
/// Indexes that no symbol's widths can have.
const ESCAPE: u16 = 0xffe;
const MARKER: u16 = 0xfff;

/// A difference for each lane, and the width of the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Residual<const N: usize> {
    pub lanes: [i32; N],
    pub width: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(align(4))]
struct ShortResidual {
    lanes: [i8; 3],
    /// Its width, above four bits of length. Zero if the residual is not a short one.
    sizes: u8,
}

/// One prefix code, laid out for both directions. A length of zero marks an unused entry.
pub(super) struct CodeTable {
    /// By differences: a whole residual's bits, three bits of width and five of length.
    whole: [u32; ENTRIES],
    /// By widths: a symbol's bits, and four bits of length.
    codes: [u16; ENTRIES],
    /// By the next bits: a whole residual.
    short: [ShortResidual; 1 << SHORT_BITS],
    /// By the next bits: the widths, and four bits of length.
    symbols: [u16; 1 << LONGEST],
}

#[inline(always)]
fn nibbles<const N: usize>(values: [u32; N]) -> usize {
    values.into_iter().rfold(0, |all, value| all << 4 | value) as usize % ENTRIES
}

#[inline(always)]
fn widths_of<const N: usize>(lanes: [i32; N]) -> [u32; N] {
    // The low bit spares a branch for zero.
    from_fn(|i| width(u64::from(lanes[i].unsigned_abs()) << 1 | 1) - 1)
}

#[inline(always)]
fn widest<const N: usize>(widths: [u32; N]) -> u32 {
    widths.into_iter().fold(0, u32::max)
}

#[inline(always)]
fn bits_of(difference: i32, width: u32) -> u64 {
    (i64::from(difference) + i64::from(difference >> 31)) as u64 & low_mask(width)
}

/// The difference that is in the low `width` bits of `word`.
#[inline(always)]
fn difference_in(word: u64, width: u32) -> i32 {
    let (bits, mask) = (word & low_mask(width), low_mask(width));
    bits.wrapping_sub(std::hint::select_unpredictable(2 * bits > mask, 0, mask)) as i32
}

impl CodeTable {
    pub fn new(codes: &[Code], lanes: u32) -> Self {
        let mut table = Self {
            whole: [0; ENTRIES],
            codes: [0; ENTRIES],
            short: [ShortResidual::default(); 1 << SHORT_BITS],
            symbols: [0; 1 << LONGEST],
        };
        for &Code { symbol, bits, len } in codes {
            let index = match symbol {
                Symbol::Widths(widths) => nibbles(widths) as u16,
                Symbol::Escape => ESCAPE,
                Symbol::Marker => MARKER,
            };
            table.codes[usize::from(index)] = (bits << 4 | len) as u16;
            let strings = table.symbols[bits as usize..].iter_mut().step_by(1 << len);
            strings.for_each(|entry| *entry = index << 4 | len as u16);
        }
        for index in 0..1 << (4 * lanes) {
            let own = |lane: usize| (index >> (4 * lane) & 15) - SHORT_RANGE;
            let residual: [i32; 3] = from_fn(|i| if i < lanes as usize { own(i) } else { 0 });
            if let Some((bits, len, width)) = table.encode(residual) {
                table.whole[index as usize] = (bits as u32) << 8 | width << 5 | len;
            }
        }
        for word in 0..1 << SHORT_BITS {
            if let Some((Residual { lanes, width }, len @ ..=SHORT_BITS)) = table.decode(word)
                && width < i8::BITS
            {
                table.short[word as usize] = ShortResidual {
                    lanes: lanes.map(|lane| lane as i8),
                    sizes: (width << 4 | len) as u8,
                };
            }
        }
        table
    }

    /// The bits of a residual whose widths have a symbol, their count and the widest lane's.
    #[inline(always)]
    fn encode<const N: usize>(&self, lanes: [i32; N]) -> Option<(u64, u32, u32)> {
        let widths = widths_of(lanes);
        let (code, widest) = (self.codes[nibbles(widths)], widest(widths));
        if widest > LONGEST || code == 0 {
            return None;
        }
        let (mut bits, mut len) = (u64::from(code >> 4), u32::from(code & 15));
        for lane in 0..N {
            bits |= bits_of(lanes[lane], widths[lane]) << len;
            len += widths[lane];
        }
        Some((bits, len, widest))
    }

    /// The residual that `word` starts with and its length, unless it is an escape or a marker.
    #[inline(always)]
    fn decode<const N: usize>(&self, word: u64) -> Option<(Residual<N>, u32)> {
        let symbol = self.symbols[(word & low_mask(LONGEST)) as usize];
        if symbol >> 4 >= ESCAPE {
            return None;
        }
        let widths: [u32; N] = from_fn(|lane| u32::from(symbol >> (4 * lane + 4) & 15));
        let mut len = u32::from(symbol & 15);
        let lanes = from_fn(|lane| {
            len += widths[lane];
            difference_in(word >> (len - widths[lane]), widths[lane])
        });
        let width = widest(widths);
        Some((Residual { lanes, width }, len))
    }

    /// Writes a residual, and gives its width.
    #[inline(always)]
    pub fn write<const N: usize>(&self, lanes: [i32; N], out: &mut BitWriter) -> u32 {
        let shifted: [u32; N] = from_fn(|i| lanes[i].wrapping_add(SHORT_RANGE) as u32);
        if shifted.into_iter().fold(0, |all, lane| all | lane) < 2 * SHORT_RANGE as u32
            && let whole @ 1.. = self.whole[nibbles(shifted)]
        {
            out.bits((whole >> 8).into(), whole & 31);
            return whole >> 5 & 7;
        }
        self.write_large(lanes, out)
    }

    #[inline(never)]
    fn write_large<const N: usize>(&self, lanes: [i32; N], out: &mut BitWriter) -> u32 {
        if let Some((bits, len, width)) = self.encode(lanes) {
            out.bits(bits, len);
            return width;
        }
        let widths = widths_of(lanes);
        let long = widest(widths) > 15;
        self.write_code(ESCAPE, out);
        out.bit(long);
        (0..N).for_each(|i| out.bits(widths[i].into(), if long { 6 } else { 4 }));
        (0..N).for_each(|i| out.bits(bits_of(lanes[i], widths[i]), widths[i]));
        widest(widths)
    }

    fn write_code(&self, index: u16, out: &mut BitWriter) {
        let code = self.codes[usize::from(index)];
        out.bits((code >> 4).into(), (code & 15).into());
    }

    pub fn write_marker(&self, out: &mut BitWriter) {
        self.write_code(MARKER, out);
    }

    /// Reads a residual, or gives `None` for a marker.
    #[inline(always)]
    pub fn read<const N: usize>(&self, bits: &mut BitReader<'_>) -> Option<Residual<N>> {
        let word = bits.peek();
        let short = &self.short[(word & low_mask(SHORT_BITS)) as usize];
        if short.sizes != 0 {
            bits.skip(usize::from(short.sizes & 15));
            return Some(Residual {
                lanes: from_fn(|lane| short.lanes[lane].into()),
                width: (short.sizes >> 4).into(),
            });
        }
        if let Some((residual, len)) = self.decode(word) {
            bits.skip(len as usize);
            return Some(residual);
        }
        bits.aside(|bits| self.read_rare(bits))
    }

    #[cold]
    fn read_rare<const N: usize>(&self, bits: &mut BitReader<'_>) -> Option<Residual<N>> {
        let symbol = self.symbols[(bits.peek() & low_mask(LONGEST)) as usize];
        bits.skip(usize::from(symbol & 15));
        (symbol >> 4 == ESCAPE).then(|| {
            let size = if bits.bit() { 6 } else { 4 };
            let widths: [u32; N] = from_fn(|_| (bits.bits(size) as u32).min(i32::BITS));
            Residual {
                lanes: widths.map(|width| difference_in(bits.bits(width), width)),
                width: widest(widths),
            }
        })
    }

    /// Reads a residual where a marker is not allowed.
    #[inline(always)]
    pub fn read_plain<const N: usize>(&self, bits: &mut BitReader<'_>) -> Residual<N> {
        self.read(bits).unwrap_or_else(|| {
            bits.fail();
            Residual {
                lanes: [0; N],
                width: 0,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::codebook::Codebook;
    use super::super::prefix_code::Distribution;
    use super::*;

    fn round_trip<const N: usize>(distribution: Distribution) {
        let table = Codebook::default().table::<N>(distribution);
        let edges = (0..32).flat_map(|shift| [1i32 << shift, (1i32 << shift).wrapping_sub(1)]);
        let cases = edges.flat_map(|big| {
            let choices = [0, big, big.wrapping_neg(), 1, -5];
            (0..125).map(move |i| from_fn(|lane| choices[i / 5usize.pow(lane as u32) % 5]))
        });
        let mut out = BitWriter::new();
        let written = Vec::from_iter(cases.map(|lanes: [i32; N]| Residual {
            width: table.write(lanes, &mut out),
            lanes,
        }));
        table.write_marker(&mut out);
        let mut bits = BitReader::new(out.as_bytes());
        for residual in written {
            assert_eq!(table.read(&mut bits), Some(residual));
        }
        assert_eq!(table.read::<N>(&mut bits), None);
        assert_eq!(bits.position(), out.len());
    }

    #[test]
    fn every_difference_comes_back_from_every_table() {
        use Distribution::*;
        for distribution in [
            Fine,
            Near,
            Far,
            Wide,
            SteadyRate,
            ChangedRate,
            Slipped,
            CurveStart,
            CurveRate,
            CurveCoefficients,
        ] {
            round_trip::<1>(distribution);
            round_trip::<2>(distribution);
            round_trip::<3>(distribution);
        }
    }
}
