//! Draws the maze, a column at a time.
//!
//! A ray is cast for every fourth column. Between two that meet the same face, height and texture
//! are interpolated, so most columns need no ray of their own.

use super::screen::{Screen, WIDTH, bit};
use crate::flash::flash;
use crate::math::{Eye, Point, inverse};
use crate::maze::{Cell, Gaps, Tile};
use crate::ray::cast;

/// For each column, the distance to the wall in 16ths of a cell.
pub type Depths = [u8; WIDTH as usize];

pub const HORIZON: u8 = 32;
const WHITE: u8 = 16;

flash! {
    /// Ordered dithering: four columns for each brightness from 0 to 16.
    static SHADES: [u8; 68] = shades();
}

const fn shades() -> [u8; 68] {
    const THRESHOLDS: [[usize; 4]; 4] =
        [[0, 12, 3, 15], [8, 4, 11, 7], [2, 14, 1, 13], [10, 6, 9, 5]];
    let mut table = [0; 68];
    let mut pixel = 0;
    while pixel < 68 * 8 {
        let (entry, y) = (pixel / 8, pixel % 8);
        table[entry] |= ((THRESHOLDS[entry % 4][y % 4] < entry / 4) as u8) << y;
        pixel += 1;
    }
    table
}

#[inline(always)]
fn shade(brightness: u8, x: u8) -> u8 {
    SHADES.byte((brightness << 2 | x & 3).into())
}

/// Half the height on screen of a wall at `distance`, in 16ths of a pixel.
#[inline(always)]
pub fn half_height(distance: u16) -> u16 {
    let inverse = inverse(distance.max(48));
    inverse + inverse / 4
}

#[derive(Clone, Copy)]
struct Column {
    half_height: u16,
    depth: u8,
    cell: Cell,
    tile: Tile,
    faces_x: bool,
    along: u8,
}

struct Camera<'a> {
    at: Point,
    gaps: &'a Gaps,
    /// The ray through column 0, and its change from one column to the next, both times 32.
    first: Point,
    step: Point,
}

impl<'a> Camera<'a> {
    /// The screen is 1.5 wide at a distance of 1, for a view of 74 degrees.
    fn new(eye: &Eye, gaps: &'a Gaps) -> Self {
        let forward = eye.angle.direction();
        let step = Point {
            x: (-forward.y * 3) >> 3,
            y: (forward.x * 3) >> 3,
        };
        let first = Point {
            x: forward.x * 32 - step.x * 64 + 16,
            y: forward.y * 32 - step.y * 64 + 16,
        };
        Self {
            at: eye.at,
            gaps,
            first,
            step,
        }
    }

    #[inline(never)]
    fn look(&self, x: u8, column: &mut Column) {
        let part = |first: i16, step: i16| (first + step * i16::from(x)) >> 5;
        let ray = Point {
            x: part(self.first.x, self.step.x),
            y: part(self.first.y, self.step.y),
        };
        let hit = cast(self.at, ray, self.gaps);
        *column = Column {
            half_height: half_height(hit.distance),
            depth: (hit.distance.min(0xFFF) >> 4) as u8,
            cell: hit.cell,
            tile: hit.cell.tile(),
            faces_x: hit.faces_x,
            along: hit.along,
        };
    }

    /// Column `x`, which lies halfway between two others.
    #[inline(never)]
    fn between(&self, x: u8, left: &Column, right: &Column, column: &mut Column) {
        // A door can have a gap between two rays, and a texture can wrap at the edge of a cell.
        let is_one_face = left.cell == right.cell
            && left.faces_x == right.faces_x
            && left.tile.door().is_none()
            && left.along.abs_diff(right.along) < 128;
        if is_one_face {
            *column = Column {
                half_height: (left.half_height + right.half_height) / 2,
                depth: left.depth.midpoint(right.depth),
                along: left.along.midpoint(right.along),
                ..*left
            };
        } else {
            self.look(x, column);
        }
    }
}

#[inline(never)]
pub fn draw(screen: &mut Screen, eye: &Eye, gaps: &Gaps, depths: &mut Depths) {
    floor(screen);
    let camera = Camera::new(eye, gaps);
    let blank = Column {
        half_height: 0,
        depth: 0,
        cell: Cell(0),
        tile: Tile::FLOOR,
        faces_x: false,
        along: 0,
    };
    let [mut a, mut b, mut c, mut d, mut e] = [blank; 5];
    camera.look(0, &mut a);
    d.clone_from(&a);
    for (group, depths) in (0..WIDTH / 4).zip(depths.as_chunks_mut::<4>().0) {
        let x = group * 4;
        paint(screen, x, &a, &d);
        camera.look(x + 4, &mut e);
        camera.between(x + 2, &a, &e, &mut c);
        camera.between(x + 1, &a, &c, &mut b);
        camera.between(x + 3, &c, &e, &mut d);
        paint(screen, x + 1, &b, &a);
        paint(screen, x + 2, &c, &b);
        paint(screen, x + 3, &d, &c);
        *depths = [a.depth, b.depth, c.depth, d.depth];
        a = e;
    }
}

/// Dots that thicken towards the player's feet.
fn floor(screen: &mut Screen) {
    let [.., far, middle, near] = &mut screen.pages;
    for (page, pattern) in [
        (far, [0x10, 0, 0, 0]),
        (middle, [0x11, 0, 0, 0]),
        (near, [0x11, 0, 0x44, 0]),
    ] {
        page.as_chunks_mut::<4>().0.fill(pattern);
    }
}

/// A wall has three courses: an upper, a middle and a lower.
#[inline(never)]
fn paint(screen: &mut Screen, x: u8, column: &Column, previous: &Column) {
    let height = (column.half_height >> 4) as u8;
    // The seams stay on screen however near the wall is, or it would be a blank.
    let mut seam = (((u16::from(height) * 85) >> 8) as u8).min(HORIZON - 4);
    // Light falls off with distance, and one direction of wall is in shadow.
    let light = (WHITE + 6).saturating_sub(column.depth / 8).clamp(2, WHITE);
    let light = if column.faces_x { light } else { light / 2 };
    let mut outer = shade(light, x);
    let mut middle = outer;
    let mut has_seams = height > 6;

    let crossed = column.along ^ previous.along;
    let is_corner =
        column.faces_x != previous.faces_x || column.depth.abs_diff(previous.depth) > 10;
    if is_corner {
        (outer, middle) = if light > 6 { (0, 0) } else { (0xFF, 0xFF) };
        has_seams = false;
    } else if column.tile == Tile::BRICK {
        if has_seams && crossed & 0x80 != 0 {
            outer = 0;
        } else if has_seams && crossed & 0x40 != 0 {
            middle = 0;
        }
    } else if column.tile == Tile::PILLAR {
        // A fluted shaft, between a plain base and capital.
        seam = height - height / 4;
        if has_seams && crossed & 0x20 != 0 {
            middle = 0;
        }
    } else if column.along < 8 {
        (outer, middle) = (0, 0);
    } else {
        outer = 0xFF;
        middle = 0x0F_u8.rotate_left((column.along / 4 % 8).into());
    }

    span(screen, x, height, outer, true);
    if has_seams {
        span(screen, x, seam, middle, false);
    }
}

/// Fills `height` pixels each way from the horizon, and caps both ends with a white or black one.
#[inline(always)]
fn span(screen: &mut Screen, x: u8, height: u8, pattern: u8, white_ends: bool) {
    let x = usize::from(x % WIDTH);
    let whole = height / 8;
    macro_rules! fill {
        ($($page:literal)+) => {$(
            if whole > $page {
                screen.pages[3 - $page][x] = pattern;
                screen.pages[4 + $page][x] = pattern;
            }
        )+};
    }
    fill!(0 1 2 3);
    if height >= HORIZON {
        return;
    }
    let (top, bottom) = (bit(!height), bit(height));
    let ends = if white_ends { 0xFF } else { 0 };
    let byte = &mut screen.pages[usize::from(3 - whole)][x];
    *byte = *byte & (top - 1) | pattern & !(top | (top - 1)) | top & ends;
    let byte = &mut screen.pages[usize::from(4 + whole)][x];
    *byte = *byte & !(bottom | (bottom - 1)) | pattern & (bottom - 1) | bottom & ends;
}
