//! A game that uses every kind of field and message, and reads all that it is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;
use std::time::Duration;

use muster::{
    Audience, Delivery, EntityId, Host, Interest, PlayerId, Protocol, Replicate, Request,
    RequestId, Rollback, Session, Settings, Sharing, Start, Team, Tick, To, View, Visibility,
    World, WorldError,
};
use muster_sim::{Conditions, Network};

pub const FRAME: Duration = Duration::from_millis(50);
/// The key of an entity that no rule changes.
const LANDMARK: u64 = 1;

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    #[net(range = -256.0..256.0, step = 1.0 / 32.0, rate = velocity)]
    position: [f32; 3],
    #[net(range = -64.0..64.0, step = 1.0 / 8.0)]
    velocity: [f32; 3],
    #[net(bits = 9)]
    rotation: [f32; 4],
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Glide {
    #[net(range = -256.0..256.0, step = 1.0 / 32.0, rate = velocity, tolerance = 0.25)]
    position: [f32; 3],
    #[net(range = -64.0..64.0, step = 1.0 / 8.0)]
    velocity: [f32; 3],
    #[net(bits = 10, tolerance = 0.05)]
    rotation: [f32; 4],
    #[net(range = 0.0..360.0, step = 1.0, wrap, tolerance = 2.0)]
    dial: f32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Gauge {
    #[net(range = 5..=100)]
    level: u8,
    count: i64,
    serial: u128,
    heat: f32,
    mass: f64,
    letter: char,
    age: Duration,
    order: Order,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub enum Order {
    #[default]
    Rest,
    Wait(Option<u16>),
    Guard {
        post: EntityId,
        alert: bool,
    },
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Cargo {
    #[net(max_len = 16)]
    label: String,
    items: Vec<u8>,
    orders: BTreeMap<String, Order>,
    crew: Option<BTreeSet<PlayerId>>,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Fuse(u8);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub struct Score(Vec<(PlayerId, u32)>);

#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct Pad {
    push: [i8; 2],
    #[net(press)]
    fire: bool,
    #[net(sum)]
    turn: i16,
    #[net(sum, range = -8.0..8.0, step = 0.125)]
    look: f32,
    aim: f32,
}

#[derive(Replicate, Clone, Debug)]
pub struct Chat(String, Option<EntityId>);

#[derive(Replicate, Clone, Debug)]
pub struct Ping(Vec<u8>);

#[derive(Replicate, Clone, Debug)]
pub struct Buy(Order);

impl Request for Buy {
    type Reply = Cargo;
}

/// How the game keeps its members in step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Replication,
    Rollback,
}

pub fn protocol(way: Way) -> Protocol {
    let gauges = match way {
        Way::Replication => Sharing::new().audience(Audience::Team).max_rate(5.0),
        Way::Rollback => Sharing::new(),
    };
    let protocol = Protocol::new("fuzz")
        .tick_rate(20)
        .component::<Body>()
        .component::<Glide>()
        .component_with::<Gauge>(gauges)
        .component::<Cargo>()
        .component::<Fuse>()
        .value::<Score>()
        .input::<Pad>()
        .message::<Chat>()
        .message_with::<Ping>(Delivery::Unreliable)
        .request::<Buy>();
    match way {
        Way::Replication => {
            protocol.interest(Interest::by::<Body>(|body| body.position).radius(60.0, 70.0))
        }
        Way::Rollback => protocol.rollback(Rollback::new()),
    }
}

pub fn settings(name: &str) -> Settings {
    let lobby = Start::ReadyCheck {
        countdown: Duration::from_millis(200),
        min_players: 2,
    };
    let settings = Settings::new().player(name).property("map", "rock");
    let settings = settings.max_players(5).max_spectators(1).teams(2);
    settings.lobby(lobby).migration(true).max_message(4096)
}

fn body(x: f32, speed: f32) -> Body {
    Body {
        position: [x, 1.0, -2.0],
        velocity: [speed, 0.0, speed / 3.0],
        rotation: [0.0, (x / 9.0).sin(), 0.0, (x / 9.0).cos()],
    }
}

fn cargo(len: usize) -> Cargo {
    Cargo {
        label: "Tea ☕".into(),
        // Half of a long one compresses, and the rest is too large for a packet.
        items: (0..len)
            .map(|at| (at.min(len / 2).pow(3) % 1021) as u8)
            .collect(),
        orders: [("a".into(), Order::Wait(Some(3)))].into(),
        crew: Some(BTreeSet::new()),
    }
}

/// The rules that guests predict.
fn steer(world: &mut World) -> Result<(), WorldError> {
    for (id, Fuse(left)) in world.simulated::<Fuse>() {
        match left.checked_sub(1) {
            Some(left) => world.set(id, Fuse(left))?,
            None => drop(world.despawn(id)),
        }
    }
    for (id, (old, _)) in world.simulated::<(Body, Gauge)>() {
        let Some(player) = world.owner(id) else {
            continue;
        };
        let pad = world.input::<Pad>(player);
        let speed = f32::from(pad.push[0]) / 4.0;
        world.set(id, body(old.position[0] + speed * world.dt(), speed))?;
        if pad.fire {
            world.spawn_for(player, (Fuse(3), old))?;
        }
    }
    Ok(())
}

/// The host's rules, which do each thing that a world can have done to it in turn.
fn direct(host: &mut Host<'_>) -> Result<(), WorldError> {
    let (turn, players) = (host.tick().0, host.players());
    if host.find(LANDMARK).is_none() {
        let landmark = host.spawn((body(0.0, 0.0), cargo(1)))?;
        host.set_key(landmark, LANDMARK)?;
    }
    for &player in &players {
        black_box(host.as_seen_by(player).iter::<Body>().count());
        if host.owned_by(player).next().is_none() {
            host.spawn_for(player, (body(3.0, 0.0), Gauge::default()))?;
        }
    }
    let props: Vec<_> = host.iter::<Glide>().collect();
    for &(id, old) in &props {
        let moved = body(old.position[0] + 0.5 + (turn % 4) as f32, 20.0);
        let glide = Glide {
            position: moved.position,
            velocity: moved.velocity,
            rotation: moved.rotation,
            dial: old.dial + 50.0,
        };
        host.set(id, glide)?;
        host.set(id, moved)?;
    }
    let (Some(&(oldest, _)), Some(&(newest, _))) = (props.first(), props.last()) else {
        return host.spawn(Glide::default()).map(drop);
    };
    let gauge = Gauge {
        count: -(turn as i64),
        heat: turn as f32,
        order: Order::Guard {
            post: oldest,
            alert: true,
        },
        ..Gauge::default()
    };
    let player = players.last().copied();
    let log = |it: &mut Cargo| {
        it.orders
            .insert(format!("{}", turn % 3), Order::Wait(Some(turn as u16)))
    };
    if host.get::<Cargo>(newest).is_some() {
        host.modify(newest, |it| _ = log(it))?;
    }
    match turn % 19 {
        0 | 4 | 9 if props.len() < 4 => host.spawn((Glide::default(), gauge)).map(drop),
        1 => host.spawn_under(newest, (cargo(2), Fuse(9))).map(drop),
        2 => host.set_value(Score(players.iter().map(|&it| (it, turn as u32)).collect())),
        3 => host.set(newest, cargo(if turn == 22 { 1600 } else { 3 })),
        4 | 9 | 18 => host.splice(
            newest,
            |it: &mut Cargo| &mut it.items,
            1..2,
            [turn as u8; 3],
        ),
        5 => host.set_team(newest, Some(Team(1))),
        6 => host.teleport(oldest),
        7 => host.set_owner(newest, player),
        8 => host.set_stays(newest, true),
        10 => host.set_parent(newest, (newest != oldest).then_some(oldest)),
        11 => host.remove::<Cargo>(newest),
        12 => host.set_chosen(newest, &players),
        13 => host.set_visibility(newest, Visibility::Only(Audience::Chosen)),
        14 => player.map_or(Ok(()), |player| host.set_hidden(oldest, player, true)),
        15 => host.set_priority(oldest, 4.0),
        16 => {
            _ = host.send_timed(To::Viewers(newest), &Chat("boom".into(), Some(newest)));
            Ok(())
        }
        17 => {
            host.despawn(oldest);
            Ok(())
        }
        _ => host.set(oldest, gauge),
    }
}

/// Runs all the rules that a tick has the powers for.
pub fn run(tick: &mut Tick<'_>) {
    _ = steer(tick);
    if let Some(mut host) = tick.as_host() {
        _ = direct(&mut host);
    }
}

/// Fails if the landmark is not as the rules made it.
pub fn assert_landmark_stands(view: View<'_>) {
    if let Some(id) = view.find(LANDMARK) {
        let kept = (view.get(id), view.owner(id), view.parent(id));
        assert_eq!(kept, (Some(cargo(1)), None, None));
    }
}

type Everything = (Option<Body>, Option<Glide>, Option<Gauge>, Option<Cargo>);

/// Reads all that a view holds.
pub fn look(view: View<'_>) {
    black_box((view.value::<Score>(), view.len(), view.find(LANDMARK)));
    for (id, components) in view.iter::<Everything>() {
        let links = (view.parent(id), view.owner(id), view.team(id), view.key(id));
        black_box((components, links, view.children(id).count()));
    }
}

/// One running copy of the game.
pub struct Game {
    pub session: Session,
    /// Whether its rules do more than the other machines' do.
    pub is_faulty: bool,
    frames: u32,
    requests: Vec<RequestId<Buy>>,
}

impl Game {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            is_faulty: false,
            frames: 0,
            requests: Vec::new(),
        }
    }

    /// One turn of its loop. A refusal is no finding, since others can put the world in any state.
    pub fn frame(&mut self) {
        self.frames += 1;
        self.session.update();
        self.act();
        let session = &mut self.session;
        while let Some(mut tick) = session.next_tick() {
            run(&mut tick);
            if let Some(mut host) = tick.as_host().filter(|_| self.is_faulty) {
                _ = host.set_value(Score(vec![(PlayerId::new(1), 7)]));
            }
        }
        if let Some(mut host) = session.as_host() {
            while let Some(request) = host.next_request::<Buy>() {
                match request.message.0 {
                    Order::Rest => host.decline(request.id, "no"),
                    _ => drop(host.reply(request.id, &cargo(1))),
                }
            }
        }
        while session.next_event().is_some() {}
        while session.next_message::<Chat>().is_some() {}
        while session.next_message::<Ping>().is_some() {}
        (self.requests).retain(|&id| session.take_reply(id).is_none());
        black_box((session.changes().count(), session.countdown()));
        look(session.view());
        for player in session.roster().players() {
            assert!(!player.name().contains(char::is_control));
        }
    }

    fn act(&mut self) {
        let (session, turn) = (&mut self.session, self.frames);
        session.set_input(Pad {
            push: [(turn / 4 % 3) as i8 * 40, -3],
            fire: turn % 7 == 0,
            turn: turn as i16 % 5,
            look: 0.3,
            aim: (turn / 8) as f32,
        });
        let someone = session.roster().players().last().map(|it| it.id());
        let chat = Chat("hi".into(), None);
        match (turn % 32, session.player().zip(someone)) {
            (8, Some((own, _))) => session.choose_team(own, Team(1)),
            (9, _) => session.set_ready(true),
            (10, _) => _ = session.send(To::Everyone, &chat),
            (11, Some((_, other))) => _ = session.send(To::Player(other), &chat),
            (12, _) => _ = session.send(To::Team(Team(0)), &Ping(vec![1])),
            (13, _) => self.requests.extend(session.request(&Buy(Order::Rest))),
            (14, _) => self
                .requests
                .extend(session.request(&Buy(Order::Wait(None)))),
            (25, _) => _ = session.send(To::Host, &Ping(vec![0; 1100])),
            _ => {}
        }
    }
}

/// A host with `settings`, and one guest, on a network of their own.
pub struct Pair {
    network: Network,
    pub games: [Game; 2],
}

impl Pair {
    pub fn new(protocol: &Protocol, settings: Settings) -> Option<Self> {
        let network = Network::new(1);
        network.set_conditions(Conditions::new().delay(FRAME / 2));
        let (desk, lap) = (network.machine(), network.machine());
        let host = Session::host(protocol, settings.transport(desk.transport())).ok()?;
        let visitor = self::settings("Bo").transport(lap.transport());
        let guest = Session::join(protocol, desk.address(), visitor).unwrap();
        let games = [host, guest].map(Game::new);
        Some(Self { network, games })
    }

    pub fn play(&mut self, frames: usize) {
        for _ in 0..frames {
            self.network.advance(FRAME);
            self.games.iter_mut().for_each(Game::frame);
        }
    }
}

/// A later version of the game, into which stored values must be converted.
pub mod later {
    use muster::{EntityId, Protocol, Replicate};

    use super::{Buy, Fuse, Glide, Pad, Ping, Score};

    #[derive(Replicate, Clone, Default)]
    struct Body {
        #[net(bits = 12)]
        rotation: [f32; 4],
        position: Vec<f64>,
        #[net(range = -32.0..32.0, step = 1.0)]
        velocity: [f32; 3],
        added: Option<String>,
    }

    #[derive(Replicate, Clone)]
    enum Order {
        Guard { post: EntityId, alert: bool },
        Wait(Option<u128>, char),
        Rest,
    }

    #[derive(Replicate, Clone)]
    struct Gauge {
        level: Option<i8>,
        #[net(range = -1000..=1000)]
        count: i32,
        serial: u64,
        heat: f64,
        mass: f32,
        #[net(max_len = 2)]
        letter: String,
        order: Order,
    }

    #[derive(Replicate, Clone)]
    pub struct Chat(Option<String>);

    pub fn protocol() -> Protocol {
        let protocol = Protocol::new("fuzz").tick_rate(20);
        let protocol = protocol.component::<Body>().component::<Gauge>();
        let protocol = protocol.component::<Glide>().component::<Fuse>();
        let protocol = protocol.value::<Score>().input::<Pad>().message::<Chat>();
        protocol.message::<Ping>().request::<Buy>()
    }
}
