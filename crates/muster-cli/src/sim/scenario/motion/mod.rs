//! Checks that bodies in steady motion are drawn at about their speed in every frame, on every
//! member, while the host gives them other owners, parents and predictors.

mod game;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use muster::{EntityId, Host, Prediction, Session, WorldError};
use muster_sim::{Conditions, Network};

use super::check::{Checked, Promise, Violation, require};
use super::hosting::refused;
use super::recipe::{one_in, pick};
use game::{Body, MotionRecipe, coast};

/// How far a drawn speed may be from the true one, as a share of it.
const TOLERANCE: f32 = 0.25;
/// The time for joining and for the clocks to settle, and then the time that is checked.
const WARM_UP: Duration = Duration::from_secs(5);
const WATCHED: Duration = Duration::from_secs(4);
const CHANGE_INTERVAL: Duration = Duration::from_millis(200);
const RAFT_SPEED: f32 = 4.0;
const CROWD: usize = 60;

type Log<'a> = &'a mut dyn FnMut(fmt::Arguments<'_>);

/// Where a member last drew a body, and since when it has drawn it.
#[derive(Clone, Copy)]
struct Sighting {
    position: f32,
    since: Duration,
}

struct Watcher {
    session: Session,
    frame: Duration,
    next_frame: Duration,
    sightings: BTreeMap<EntityId, Sighting>,
}

/// The bodies that are checked, with their speeds in the world.
#[derive(Default)]
struct Course {
    speeds: BTreeMap<EntityId, f32>,
    rafts: Vec<EntityId>,
    riders: Vec<EntityId>,
}

impl Course {
    fn build(
        host: &mut Host<'_>,
        recipe: &MotionRecipe,
        rng: &mut Rng,
    ) -> Result<Self, WorldError> {
        let mut course = Self::default();
        let midway = (WARM_UP + WATCHED / 2).as_secs_f32() * recipe.speed;
        host.set_speed(recipe.speed)?;
        for index in 0..6 + CROWD * usize::from(recipe.is_crowded) {
            let velocity = match index {
                0 | 1 => RAFT_SPEED,
                _ => pick(rng, &[12.0, 20.0, 40.0]),
            };
            // Each passes through the radii of interest and of prediction at some time.
            let position = (rng.f32() - 0.5) * 200.0 - velocity * midway;
            let id = host.spawn(Body { position, velocity })?;
            course.speeds.insert(id, velocity * recipe.speed);
            match index {
                0 | 1 => course.rafts.push(id),
                2..6 => course.riders.push(id),
                _ => {}
            }
        }
        Ok(course)
    }

    /// Gives one body another owner, parent or rule of prediction, and leaves its motion as it is.
    fn change(&self, host: &mut Host<'_>, rng: &mut Rng, log: Log<'_>) -> Result<(), WorldError> {
        let (raft, rider) = (pick(rng, &self.rafts), pick(rng, &self.riders));
        let id = if one_in(rng, 3) { raft } else { rider };
        match rng.u8(..3) {
            0 => {
                let owner = rng.choice(host.players()).filter(|_| !one_in(rng, 3));
                log(format_args!("  {id} is given to {owner:?}"));
                host.set_owner(id, owner)
            }
            1 => {
                let rule = pick(
                    rng,
                    &[None, Some(Prediction::Owner), Some(Prediction::Everyone)],
                );
                log(format_args!("  {id} is predicted by {rule:?}"));
                host.set_predicted(id, rule)
            }
            _ => {
                let parent = rng.bool().then_some(raft);
                let [own, above] = [Some(rider), parent].map(|it| Body::in_world(host.view(), it));
                let (own, above) = own.zip(above).ok_or(WorldError::NoEntity(rider))?;
                let (position, velocity) =
                    (own.position - above.position, own.velocity - above.velocity);
                log(format_args!("  {rider} is put under {parent:?}"));
                host.set(rider, Body { position, velocity })?;
                host.set_parent(rider, parent)
            }
        }
    }
}

impl Watcher {
    fn frame(&mut self) -> Checked {
        self.next_frame += self.frame;
        self.session.update();
        while let Some(mut tick) = self.session.next_tick() {
            coast(&mut tick).map_err(refused)?;
        }
        Ok(())
    }

    /// Compares what is drawn `now` with what the last frame drew.
    fn watch(&mut self, course: &Course, grace: Duration, now: Duration) -> Checked {
        let (view, earlier) = (self.session.view(), std::mem::take(&mut self.sightings));
        for (&id, &speed) in &course.speeds {
            let Some(Body { position, .. }) = Body::in_world(view, Some(id)) else {
                continue;
            };
            let last = earlier.get(&id);
            let since = last.map_or(now, |last| last.since);
            self.sightings.insert(id, Sighting { position, since });
            if let Some(last) = last.filter(|_| now > WARM_UP && now - self.frame >= since + grace)
            {
                let share = (position - last.position) / (speed * self.frame.as_secs_f32());
                let is_steady = (share - 1.0).abs() <= TOLERANCE;
                require!(Motion, is_steady, "drew {id} at {share:.2} times its speed");
            }
        }
        Ok(())
    }
}

fn start(network: &Network, recipe: &MotionRecipe) -> Result<Vec<Watcher>, Violation> {
    let (protocol, machines) = (recipe.protocol(), [(); 3].map(|()| network.machine()));
    let start = |(index, rate): (usize, u32)| {
        let settings = recipe.settings(machines[index].settings().player("Ada"));
        let session = match index {
            0 => Session::host(&protocol, settings),
            _ => Session::join(&protocol, machines[0].address(), settings),
        };
        Ok(Watcher {
            session: session.map_err(|it| Promise::Seats.broken(format!("did not start: {it}")))?,
            frame: Duration::from_secs(1) / rate,
            next_frame: Duration::from_millis(index as u64),
            sightings: BTreeMap::new(),
        })
    };
    recipe
        .frame_rates
        .into_iter()
        .enumerate()
        .map(start)
        .collect()
}

/// Plays the session of this seed.
pub fn check(seed: u64, log: Log<'_>) -> Checked {
    let mut rng = Rng::with_seed(!seed).fork();
    let (recipe, network) = (MotionRecipe::draw(&mut rng), Network::new(seed));
    log(format_args!("{recipe:?}"));
    network.set_conditions(Conditions::new().delay(recipe.delay));
    let (mut watchers, mut course) = (start(&network, &recipe)?, Course::default());
    let mut next_change = WARM_UP;
    while let Some(index) = (0..watchers.len()).min_by_key(|&it| watchers[it].next_frame)
        && watchers[index].next_frame < WARM_UP + WATCHED
    {
        let (now, watcher) = (watchers[index].next_frame, &mut watchers[index]);
        network.advance(now - network.elapsed());
        if let Some(mut host) = watcher.session.as_host() {
            if course.speeds.is_empty() {
                course = Course::build(&mut host, &recipe, &mut rng).map_err(refused)?;
            }
            for player in host.players() {
                host.set_viewpoint(player, Some([0.0; 3]))
                    .map_err(refused)?;
            }
            if now >= next_change {
                next_change += CHANGE_INTERVAL;
                log(format_args!("at {now:.3?}, tick {}", host.tick()));
                course.change(&mut host, &mut rng, log).map_err(refused)?;
            }
        }
        watcher.frame()?;
        let watched = watcher.watch(&course, recipe.time_to_second_sample(), now);
        watched.map_err(|it| it.in_motion_check(index, now))?;
    }
    let is_watching = |it: &Watcher| !it.sightings.is_empty();
    require!(
        Convergence,
        watchers.iter().all(is_watching),
        "a member drew none of the moving bodies"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    /// Cases that fewer than one seed in a thousand meets.
    #[test]
    fn rare_moments_are_drawn_evenly() {
        let cases = [
            (2266, "predicted on entering view, and then no longer"),
            (12849, "the same, with a max_rate and a new parent"),
            (13126, "a max_rate, predicted at no delay"),
            (10686, "out of view and back, while it changes timeline"),
            (10928, "a second row that comes late"),
            (16045, "a new parent that is passing the origin"),
            (3262, "a budget that runs short"),
            (3485, "a budget that runs short with no warning"),
            (11976, "the first gap, at four sends a second"),
            (18579, "entering view as the budget runs short"),
        ];
        for (seed, case) in cases {
            let outcome = super::check(seed, &mut |_| {});
            assert_eq!(outcome.err().map(|it| it.to_string()), None, "{case}");
        }
    }
}
