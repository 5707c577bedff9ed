//! A computer player. It only presses buttons, and the firmware does not include it.

use crate::game::Scene;
use crate::math::{CELL, Eye, Point};
use crate::maze::{Cell, Gaps, Pickup};
use crate::ray::cast;
use crate::rules::Pose;
use crate::{Buttons, Rift};

/// How many frames a bot takes to react to someone who comes into view.
const REACTION_FRAMES: u8 = 36;

/// Plays a handheld: joins from the title screen, hunts, and looks for medkits when hurt.
pub struct Bot {
    luck: u32,
    frames: u32,
    /// For how many frames an opponent has been in view.
    watching: u8,
    dodge: Buttons,
}

impl Bot {
    /// Bots with different seeds play differently.
    pub const fn new(seed: u32) -> Self {
        Self {
            luck: seed,
            frames: 0,
            watching: 0,
            dodge: Buttons::NONE,
        }
    }

    /// The buttons to hold for the next frame. A bot never starts a match.
    pub fn buttons(&mut self, game: &Rift) -> Buttons {
        self.frames = self.frames.wrapping_add(1);
        self.luck = self
            .luck
            .wrapping_mul(1_664_525)
            .wrapping_add(1_013_904_223);
        let me = match game.scene {
            Scene::Title => return Buttons::A.when(self.frames % 4 == 1),
            // It waits out its shield, which gives a person time to look around.
            Scene::Match(me) if !game.play.shield.is_running() => me,
            _ => return Buttons::NONE,
        };
        let (view, eye) = (&game.view, &game.play.eye);
        let nearest =
            |places: &mut dyn Iterator<Item = Point>| places.min_by_key(|at| at.distance(eye.at));
        let opponents = || {
            let living = view
                .present()
                .filter(|p| view.is_opponent(p) && view.is_alive(p.slot));
            living.map(|player| player.state.position())
        };

        let in_sight =
            nearest(&mut opponents().filter(|&at| is_in_sight(eye.at, at, &game.play.gaps)));
        self.watching = if in_sight.is_some() {
            self.watching.saturating_add(1)
        } else {
            0
        };
        if let Some(opponent) = in_sight.filter(|_| self.watching > REACTION_FRAMES) {
            return self.fight(eye, opponent);
        }
        let record = view.arena.record(me);
        let mut wanted = Pickup::all()
            .filter(|&pickup| view.arena.taken & pickup.bit() == 0 && record.can_use(pickup))
            .filter(|pickup| record.health() <= 2 || pickup.centre().distance(eye.at) < 3 * CELL)
            .map(Pickup::centre);
        let goal = nearest(&mut wanted).or_else(|| nearest(&mut opponents()));
        goal.map_or(Buttons::NONE, |goal| walk_from(eye, goal))
    }

    fn fight(&mut self, eye: &Eye, opponent: Point) -> Buttons {
        let roll = (self.luck >> 24) as u8;
        if self.frames.is_multiple_of(20) {
            self.dodge = match roll % 5 {
                0 => Buttons::B | Buttons::LEFT,
                1 => Buttons::B | Buttons::RIGHT,
                _ => Buttons::NONE,
            };
        }
        let bearing = eye.bearing(opponent);
        let trigger = Buttons::A.when(bearing.right.abs() < bearing.ahead / 4 && roll < 10);
        let aim = if self.dodge == Buttons::NONE {
            face_from(eye, opponent)
        } else {
            self.dodge
        };
        let range =
            Buttons::UP.when(bearing.ahead > 3 * CELL) | Buttons::DOWN.when(bearing.ahead < CELL);
        aim | range | trigger
    }
}

fn is_in_sight(from: Point, to: Point, gaps: &Gaps) -> bool {
    let distance = i32::from(from.distance(to)).max(1);
    let part = |delta: i16| (i32::from(delta) * 512 / distance) as i16;
    let direction = Point {
        x: part(to.x - from.x),
        y: part(to.y - from.y),
    };
    from == to || i32::from(cast(from, direction, gaps).distance) > distance
}

/// The button that turns a player towards `target`, or none once it is under the crosshair.
pub fn face(pose: Pose, target: Point) -> Buttons {
    face_from(&pose.eye(), target)
}

/// The buttons that take a player towards `goal` by the shortest way.
pub fn walk(pose: Pose, goal: Point) -> Buttons {
    walk_from(&pose.eye(), goal)
}

fn face_from(eye: &Eye, target: Point) -> Buttons {
    let bearing = eye.bearing(target);
    let turn = if bearing.right < 0 {
        Buttons::LEFT
    } else {
        Buttons::RIGHT
    };
    turn.when(bearing.ahead < 0 || bearing.right.abs() > 16 + bearing.ahead / 32)
}

fn walk_from(eye: &Eye, goal: Point) -> Buttons {
    let waypoint = next_cell(Cell::at(eye.at), Cell::at(goal)).map_or(goal, Cell::centre);
    let bearing = eye.bearing(waypoint);
    face_from(eye, waypoint) | Buttons::UP.when(bearing.ahead > bearing.right.abs())
}

/// The first step of a shortest path, by a breadth-first search back from the goal.
fn next_cell(from: Cell, goal: Cell) -> Option<Cell> {
    let mut queue = [goal; 256];
    let mut reached = [false; 256];
    reached[usize::from(goal.0)] = true;
    let (mut head, mut tail) = (0, 1);
    while head < tail && from != goal {
        let cell = queue[head];
        head += 1;
        for neighbour in [1, -1, 16, -16].map(|step| Cell(cell.0.wrapping_add_signed(step))) {
            if neighbour == from {
                return Some(cell);
            }
            if !neighbour.tile().is_wall() && !reached[usize::from(neighbour.0)] {
                reached[usize::from(neighbour.0)] = true;
                queue[tail] = neighbour;
                tail += 1;
            }
        }
    }
    None
}
