//! Follows a ray through the maze, from one grid line to the next.

use crate::math::{Point, inverse, portion};
use crate::maze::{Cell, Gaps, Tile};

/// Where a ray meets a wall or a door.
#[derive(Clone, Copy)]
pub struct Hit {
    /// In lengths of the ray's direction, times 256.
    pub distance: u16,
    pub cell: Cell,
    /// The surface runs north to south.
    pub faces_x: bool,
    /// How far along the surface, in 256ths. On a door, how far from the edge of the leaf.
    pub along: u8,
}

/// The ray's progress across the grid lines of one axis.
struct Axis {
    /// The distance at which it crosses the next line.
    next: u16,
    /// The distance between lines.
    spacing: u16,
    /// What a crossing adds to the cell's number.
    stride: u8,
}

impl Axis {
    #[inline(always)]
    fn new(position: i16, direction: i16, stride: u8) -> Self {
        let spacing = inverse(direction.unsigned_abs());
        let (rest, stride) = if direction < 0 {
            (position as u8, stride.wrapping_neg())
        } else {
            (!position as u8, stride)
        };
        Self {
            next: portion(spacing, rest),
            spacing,
            stride,
        }
    }
}

/// The low byte of `position + direction × distance / 512`.
#[inline(always)]
fn offset(position: i16, direction: i16, distance: u16) -> u8 {
    let [low, high] = direction.unsigned_abs().to_le_bytes();
    let travel =
        (portion(distance, low).wrapping_add(distance.wrapping_mul(high.into())) >> 1) as u8;
    (position as u8).wrapping_add(if direction < 0 {
        travel.wrapping_neg()
    } else {
        travel
    })
}

/// Casts from a point inside the maze, whose outer wall stops every ray. `direction` is from 512
/// to 767 long.
#[inline(never)]
pub fn cast(from: Point, direction: Point, gaps: &Gaps) -> Hit {
    let mut x = Axis::new(from.x, direction.x, 1);
    let mut y = Axis::new(from.y, direction.y, 16);
    let mut cell = Cell::at(from);
    loop {
        let faces_x = x.next < y.next;
        let mut distance;
        if faces_x {
            distance = x.next;
            x.next += x.spacing;
            cell.0 = cell.0.wrapping_add(x.stride);
        } else {
            distance = y.next;
            y.next += y.spacing;
            cell.0 = cell.0.wrapping_add(y.stride);
        }
        let tile = cell.tile();
        if tile == Tile::FLOOR {
            continue;
        }
        let door = tile.door();
        if door.is_some() {
            // A door hangs in the middle of its cell, and the ray may meet the jamb first.
            let (spacing, jamb) = if faces_x {
                (x.spacing, y.next)
            } else {
                (y.spacing, x.next)
            };
            distance += spacing / 2;
            if distance >= jamb {
                continue;
            }
        }
        let (position, across) = if faces_x {
            (from.y, direction.y)
        } else {
            (from.x, direction.x)
        };
        let mut along = offset(position, across, distance);
        if let Some(door) = door {
            let from_middle = if along < 128 {
                127 - along
            } else {
                along - 128
            };
            let Some(on_leaf) = from_middle.checked_sub(gaps.of(door)) else {
                continue;
            };
            along = on_leaf;
        }
        return Hit {
            distance,
            cell,
            faces_x,
            along,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Angle;

    #[test]
    fn every_ray_ends_on_the_surface_of_the_cell_that_it_reports() {
        for cell in (0..=255)
            .map(Cell)
            .filter(|cell| cell.tile() == Tile::FLOOR)
        {
            for angle in 0..=255 {
                let (from, direction) = (cell.centre(), Angle(angle).direction());
                let hit = cast(from, direction, &Gaps::SHUT);
                let reach =
                    |from, direction| from + crate::math::scale(hit.distance as i16, direction);
                let end = Point {
                    x: reach(from.x, direction.x),
                    y: reach(from.y, direction.y),
                };
                let off_centre = end.distance(hit.cell.centre());
                assert!(hit.cell.tile() != Tile::FLOOR);
                assert!(
                    off_centre <= 140,
                    "{off_centre} from {:#x} at {angle}",
                    cell.0
                );
                assert!(off_centre >= 116 || hit.cell.tile().door().is_some());
            }
        }
    }
}
