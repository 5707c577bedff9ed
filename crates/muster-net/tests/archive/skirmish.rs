//! A rollback game whose recorded match must give the same checksums on every platform, for good.
//! So these rules never change. `../wasm` runs them too.

use muster::{Error, Host, Playback, Protocol, Replicate, Rollback};

pub const MATCH: &[u8] = include_bytes!("data/skirmish-2.rec");
/// A pull other than this makes another game.
pub const PULL: f32 = 0.3;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Pad {
    #[net(range = -1.0..=1.0, step = 0.125)]
    pub push: [f32; 2],
    #[net(press)]
    pub fire: bool,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Craft {
    #[net(range = -256.0..256.0, step = 1.0 / 1024.0)]
    pub position: [f32; 2],
    pub velocity: [f32; 2],
    #[net(bits = 12)]
    pub rotation: [f32; 4],
    pub odometer: f64,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
pub struct Mine {
    pub position: [f32; 2],
    pub fuse: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Log(pub Vec<(u64, String)>);

pub fn protocol() -> Protocol {
    let protocol = Protocol::new("skirmish")
        .tick_rate(50)
        .rollback(Rollback::new());
    protocol
        .input::<Pad>()
        .component::<Craft>()
        .component::<Mine>()
        .value::<Log>()
}

fn fly(craft: &mut Craft, pad: Pad, pull: f32, dt: f32) {
    let length = |[x, y]: [f32; 2]| (x * x + y * y).sqrt();
    let distance = length(craft.position) + 1.0;
    for axis in 0..2 {
        craft.velocity[axis] =
            craft.velocity[axis] * 0.99 + pad.push[axis] - pull * craft.position[axis] / distance;
        craft.position[axis] += craft.velocity[axis] * dt;
    }
    craft.odometer += f64::from(length(craft.velocity) * dt);
    craft.rotation = [craft.velocity[0], craft.velocity[1], 0.5, 9.0];
}

pub fn rules(host: &mut Host<'_>, pull: f32) -> Result<(), Error> {
    for (id, Mine { position, fuse }) in Vec::from_iter(host.iter()) {
        match fuse.checked_sub(1) {
            Some(fuse) => host.set(id, Mine { position, fuse })?,
            None => drop(host.despawn(id)),
        }
    }
    for player in host.players() {
        let owned = host.owned_by(player).next();
        let id = owned.map_or_else(|| host.spawn_for(player, Craft::default()), Ok)?;
        let (pad, dt) = (host.input::<Pad>(player), host.dt());
        host.modify(id, |craft| fly(craft, pad, pull, dt))?;
        if let Some(Craft { position, .. }) = host.get(id).filter(|_| pad.fire) {
            host.spawn(Mine { position, fuse: 40 })?;
            let Log(mut lines) = host.value().unwrap_or_default();
            lines.push((host.tick().0, format!("{player} laid a mine")));
            host.set_value(Log(lines))?;
        }
    }
    Ok(())
}

/// Runs the ticks that a playback needs, and counts them.
pub fn catch_up(playback: &mut Playback, pull: f32) -> Result<u32, Error> {
    let mut ticks = 0;
    while let Some(mut tick) = playback.next_tick() {
        tick.as_host()
            .map_or(Ok(()), |mut it| rules(&mut it, pull))?;
        ticks += 1;
    }
    Ok(ticks)
}

/// Plays a recording from its input, and gives the ticks that ran before a checksum differed.
pub fn ticks_alike(recording: &[u8], pull: f32) -> Result<u32, Error> {
    let (mut playback, mut ticks) = (Playback::from_bytes(&protocol(), recording)?, 0);
    while playback.problems().count() == 0 && playback.step() {
        ticks += catch_up(&mut playback, pull)?;
    }
    Ok(ticks)
}
