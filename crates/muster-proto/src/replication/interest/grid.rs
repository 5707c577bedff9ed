//! A spatial hash grid, for finding the points within a radius.

use std::array::from_fn;

use rustc_hash::FxHashMap;

use crate::schema::protocol::Radii;

pub(super) type Point = [f32; 3];
type CellCoords = [i32; 3];

/// How many points one SIMD comparison covers.
const GROUP: usize = 4;

#[inline(always)]
pub(super) fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

/// Squared distances whose crossing, in the direction named, can change an entity's relevancy.
#[derive(Clone, Copy, Debug)]
struct Thresholds {
    inward: f32,
    outward: f32,
    either: f32,
}

impl Thresholds {
    #[inline(always)]
    fn of(radii: Radii) -> Self {
        let (has_far_zone, full_rate) = (radii.full_rate < radii.leave, radii.full_rate.powi(2));
        Self {
            inward: radii.enter.powi(2),
            outward: radii.leave.powi(2),
            either: if has_far_zone { full_rate } else { -1.0 },
        }
    }

    #[inline(always)]
    fn are_crossed(self, was: f32, is: f32) -> bool {
        (was > self.inward) & (is <= self.inward)
            | (was <= self.outward) & (is > self.outward)
            | ((was <= self.either) != (is <= self.either))
    }
}

/// Points as a struct of arrays, for SIMD. Empty places are at infinity.
#[derive(Clone, Copy, Debug)]
struct PointGroup<T> {
    axes: [[f32; GROUP]; 3],
    items: [T; GROUP],
}

impl<T: Copy> PointGroup<T> {
    #[inline(always)]
    fn point(&self, place: usize) -> Point {
        from_fn(|axis| self.axes[axis][place])
    }

    fn put(&mut self, place: usize, point: Point, item: T) {
        (0..3).for_each(|axis| self.axes[axis][place] = point[axis]);
        self.items[place] = item;
    }
}

#[derive(Debug)]
struct CellPoints<T> {
    groups: Vec<PointGroup<T>>,
    len: usize,
}

#[derive(Debug)]
pub(super) struct Grid<T> {
    size: f32,
    cells: FxHashMap<CellCoords, CellPoints<T>>,
    /// The lists of cells that emptied, kept for their memory.
    spare: Vec<Vec<PointGroup<T>>>,
}

impl<T: Copy> Default for Grid<T> {
    fn default() -> Self {
        Self::new(1.0)
    }
}

impl<T: Copy> Grid<T> {
    pub fn new(cell_size: f32) -> Self {
        Self {
            size: cell_size,
            cells: FxHashMap::default(),
            spare: Vec::new(),
        }
    }

    #[inline]
    fn cell(&self, point: Point) -> CellCoords {
        // Rounds down without a call into the maths library.
        from_fn(|axis| {
            let cells = point[axis] / self.size;
            (cells as i32).saturating_sub(i32::from(cells < cells as i32 as f32))
        })
    }

    /// Adds a point, and gives its index within its cell.
    pub fn insert(&mut self, point: Point, item: T) -> usize {
        let entry = self.cells.entry(self.cell(point));
        let points = entry.or_insert_with(|| CellPoints {
            groups: self.spare.pop().unwrap_or_default(),
            len: 0,
        });
        let index = points.len;
        if index.is_multiple_of(GROUP) {
            points.groups.push(PointGroup {
                axes: [[f32::INFINITY; GROUP]; 3],
                items: [item; GROUP],
            });
        }
        points.groups[index / GROUP].put(index % GROUP, point, item);
        points.len += 1;
        index
    }

    /// Moves a point and gives true, unless that would take it to another cell.
    pub fn move_in_cell(&mut self, old: Point, index: usize, new: Point, item: T) -> bool {
        let cell = Some(self.cell(old)).filter(|&cell| cell == self.cell(new));
        let points = cell.and_then(|cell| self.cells.get_mut(&cell));
        (points.map(|it| it.groups[index / GROUP].put(index % GROUP, new, item))).is_some()
    }

    /// Removes a point, and gives the item that now has its index.
    pub fn remove(&mut self, point: Point, index: usize) -> Option<T> {
        let cell = self.cell(point);
        let CellPoints { groups, len } = self.cells.get_mut(&cell)?;
        *len -= 1;
        let (last, place) = (groups[*len / GROUP], *len % GROUP);
        groups[index / GROUP].put(index % GROUP, last.point(place), last.items[place]);
        groups[*len / GROUP].put(place, [f32::INFINITY; 3], last.items[place]);
        groups.truncate(len.div_ceil(GROUP));
        let moved = (index < *len).then_some(last.items[place]);
        if *len == 0 {
            (self.spare).extend(self.cells.remove(&cell).map(|points| points.groups));
        }
        moved
    }

    /// Empties it, and gives its cells another size.
    pub fn reset(&mut self, cell_size: f32) {
        self.clear();
        self.size = cell_size;
    }

    pub fn clear(&mut self) {
        for (_, CellPoints { mut groups, .. }) in self.cells.drain() {
            groups.clear();
            self.spare.push(groups);
        }
    }

    /// Visits the items that pass `test`, among at least those within `radius` of `centre`.
    #[inline(always)]
    fn search(
        &self,
        centre: Point,
        radius: f32,
        test: impl Fn(Point) -> bool,
        mut visit: impl FnMut(T),
    ) {
        let low = self.cell(centre.map(|axis| axis - radius));
        let high = self.cell(centre.map(|axis| axis + radius));
        let gap = |axis: usize, cell: i32| {
            let start = cell as f32 * self.size;
            let outside = (start - centre[axis]).max(centre[axis] - (start + self.size));
            outside.max(0.0).powi(2)
        };
        // All the cells are found before any is read, so that their cache misses overlap.
        let mut found = smallvec::SmallVec::<[&[PointGroup<T>]; 64]>::new();
        for x in low[0]..=high[0] {
            for y in low[1]..=high[1] {
                let across = gap(0, x) + gap(1, y);
                for z in low[2]..=high[2] {
                    if across + gap(2, z) <= radius * radius * 1.001
                        && let Some(points) = self.cells.get(&[x, y, z])
                    {
                        crate::base::prefetch::prefetch_at(&points.groups, 0);
                        found.push(&points.groups);
                    }
                }
            }
        }
        for groups in found {
            for group in groups {
                let passed: [bool; GROUP] = from_fn(|place| test(group.point(place)));
                if passed != [false; GROUP] {
                    let hits = (0..GROUP).filter(|&place| passed[place]);
                    hits.for_each(|place| visit(group.items[place]));
                }
            }
        }
    }

    /// Visits each item within `radius` of `centre`.
    #[inline]
    pub fn near(&self, centre: Point, radius: f32, visit: impl FnMut(T)) {
        let limit = (radius * radius).min(f32::MAX);
        let test = |point| squared_distance(point, centre) <= limit;
        self.search(centre, radius, test, visit);
    }

    /// Visits at least the items whose distance crosses a radius in a move from `old` to `new`.
    #[inline]
    pub fn crossed(&self, old: Point, new: Point, radii: Radii, mut visit: impl FnMut(T)) {
        let (thresholds, reach) = (Thresholds::of(radii), radii.leave);
        let step = squared_distance(old, new).sqrt();
        if step <= reach / 4.0 {
            let test = |point| {
                thresholds.are_crossed(squared_distance(point, old), squared_distance(point, new))
            };
            self.search(new, reach + 1.01 * step, test, visit);
        } else {
            self.near(old, reach, &mut visit);
            self.near(new, reach, visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_finds_what_crosses_a_threshold_and_nothing_that_was_removed() {
        let mut grid = Grid::new(10.0);
        let places = [1.0, 2.0, 5.5, 8.5, 8.75, 9.5, -4.5, -7.5, -9.5, 30.0];
        let indexes = Vec::from_iter((0..10).map(|i| grid.insert([places[i], 0.0, 0.0], i)));
        assert_eq!(grid.remove([8.75, 0.0, 0.0], indexes[4]), Some(5));
        let radii = Radii {
            enter: 8.0,
            leave: 10.0,
            full_rate: 5.0,
            slack: 0.0,
        };
        let mut found = Vec::new();
        grid.crossed([0.0; 3], [1.0, 0.0, 0.0], radii, |item| {
            found.push(places[item])
        });
        found.sort_by(f32::total_cmp);
        assert_eq!(found, [-9.5, -4.5, 5.5, 8.5]);
    }
}
