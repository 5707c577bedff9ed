//! A sparse grid of points, for finding those near a place.

use rustc_hash::FxHashMap;

pub(super) type Point = [f32; 3];
type Cell = [i32; 3];

#[inline]
pub(super) fn squared_distance(a: Point, b: Point) -> f32 {
    (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2) + (a[2] - b[2]).powi(2)
}

#[derive(Debug)]
pub(super) struct Grid<T> {
    size: f32,
    cells: FxHashMap<Cell, Vec<(Point, T)>>,
    /// The lists of cells that emptied, kept for their memory.
    spare: Vec<Vec<(Point, T)>>,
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
    fn cell(&self, point: Point) -> Cell {
        // Rounds down without a call into the maths library.
        point
            .map(|axis| axis / self.size)
            .map(|cells| (cells as i32).saturating_sub(i32::from(cells < cells as i32 as f32)))
    }

    /// Adds a point, and gives its index within its cell.
    pub fn insert(&mut self, point: Point, item: T) -> usize {
        let members = self
            .cells
            .entry(self.cell(point))
            .or_insert_with(|| self.spare.pop().unwrap_or_default());
        members.push((point, item));
        members.len() - 1
    }

    /// Removes a point, and gives the item that now has its index.
    pub fn remove(&mut self, point: Point, index: usize) -> Option<T> {
        let cell = self.cell(point);
        let members = self.cells.get_mut(&cell)?;
        members.swap_remove(index);
        let moved = members.get(index).map(|&(_, item)| item);
        if members.is_empty() {
            self.spare.extend(self.cells.remove(&cell));
        }
        moved
    }

    pub fn clear(&mut self) {
        for (_, mut members) in self.cells.drain() {
            members.clear();
            self.spare.push(members);
        }
    }

    /// Visits each point within `radius` of `centre`, with its squared distance.
    #[inline]
    pub fn near(&self, centre: Point, radius: f32, mut visit: impl FnMut(Point, T, f32)) {
        let (low, high) = (
            self.cell(centre.map(|axis| axis - radius)),
            self.cell(centre.map(|axis| axis + radius)),
        );
        let gap = |axis: usize, cell: i32| {
            let start = cell as f32 * self.size;
            (start - centre[axis])
                .max(centre[axis] - (start + self.size))
                .max(0.0)
                .powi(2)
        };
        let (limit, margin) = (radius * radius, 1.001);
        for (x, y) in (low[0]..=high[0]).flat_map(|x| (low[1]..=high[1]).map(move |y| (x, y))) {
            let across = gap(0, x) + gap(1, y);
            for z in (low[2]..=high[2]).filter(|&z| across + gap(2, z) <= limit * margin) {
                for &(point, item) in self.cells.get(&[x, y, z]).into_iter().flatten() {
                    let distance = squared_distance(point, centre);
                    if distance <= limit {
                        visit(point, item, distance);
                    }
                }
            }
        }
    }
}
