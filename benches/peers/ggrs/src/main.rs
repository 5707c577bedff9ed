//! ggrs on the `rollback` workload: `peer-ggrs rollback --players N`.
//!
//! ggrs reads the system's clock, so each warm-up, and the match whose bytes are counted, are
//! played in real time.

mod link;

use std::cell::RefCell;
use std::error::Error;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::time::{Duration, Instant};

use ggrs::{
    DesyncDetection, GgrsEvent, GgrsRequest, P2PSession, PlayerType, PredictRepeatLast,
    SessionBuilder, SessionState,
};
use link::{Address, Network, Socket};
use muster_motion::{Contest, DEFAULT_SEED, Drifter};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Config;

impl ggrs::Config for Config {
    type Input = u32;
    type InputPredictor = PredictRepeatLast;
    type State = Vec<Drifter>;
    type Address = Address;
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// In real time, with ggrs' defaults, which send no checksums.
    Counting,
    /// As fast as it goes once it is warm, with checksums compared.
    Timing,
}

struct Game {
    purpose: Purpose,
    contest: Contest,
    network: Rc<RefCell<Network>>,
    players: Vec<(P2PSession<Config>, Vec<Drifter>)>,
    stalled: usize,
    /// The microseconds of each frame that went back by the timed depth: the library's, and all.
    times: [Vec<f64>; 2],
}

impl Game {
    fn start(purpose: Purpose, players: usize, one_way: u32, max_depth: u32) -> Result<Self> {
        let (one_way, queues) = (one_way as usize, vec![Default::default(); players]);
        let network = Rc::new(RefCell::new(Network {
            one_way,
            queues,
            ..Network::default()
        }));
        let contest = Contest::new(DEFAULT_SEED);
        let start = |own| -> Result<_> {
            let mut builder = SessionBuilder::<Config>::new()
                .with_num_players(players)?
                .with_fps(Contest::TICK_RATE as usize)?
                .with_input_delay(Contest::INPUT_DELAY as usize)
                .with_max_prediction_window(max_depth as usize);
            if purpose == Purpose::Timing {
                builder = builder.with_desync_detection_mode(DesyncDetection::On { interval: 60 });
            }
            for player in 0..players {
                let kind = if player == own {
                    PlayerType::Local
                } else {
                    PlayerType::Remote(Address(player))
                };
                builder = builder.add_player(kind, player)?;
            }
            Ok((
                builder.start_p2p_session(Socket(Address(own), network.clone()))?,
                contest.bodies.clone(),
            ))
        };
        let players = (0..players).map(start).collect::<Result<_>>()?;
        let mut game = Self {
            purpose,
            contest,
            network,
            players,
            stalled: 0,
            times: Default::default(),
        };
        game.play(Contest::WARM_UP)?;
        (game.stalled, game.times) = Default::default();
        game.network.borrow_mut().bytes_sent = 0;
        Ok(game)
    }

    fn frame(&mut self, player: usize) -> Result<()> {
        let (session, bodies) = &mut self.players[player];
        let input = self.contest.input(player, self.network.borrow().frame);
        let (start, mut in_rules, mut ticks) = (Instant::now(), Duration::ZERO, 0);
        session.poll_remote_clients();
        if session.current_state() != SessionState::Running {
            self.stalled += 1;
            return Ok(());
        }
        let before = session.current_frame();
        session.add_local_input(player, input)?;
        for request in session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => {
                    let mut hasher = seahash::SeaHasher::new();
                    bodies.hash(&mut hasher);
                    cell.save(frame, Some(bodies.clone()), Some(hasher.finish().into()));
                }
                GgrsRequest::LoadGameState { cell, .. } => {
                    *bodies = cell.load().ok_or("no saved state")?
                }
                GgrsRequest::AdvanceFrame { inputs } => {
                    let start = Instant::now();
                    for (index, body) in bodies.iter_mut().enumerate() {
                        body.step(inputs.get(index).map(|it| it.0));
                    }
                    (in_rules, ticks) = (in_rules + start.elapsed(), ticks + 1);
                }
            }
        }
        let frame = start.elapsed();
        if ticks == Contest::TIMED_DEPTH + 1 {
            self.times[0].push((frame - in_rules).as_secs_f64() * 1e6);
            self.times[1].push(frame.as_secs_f64() * 1e6);
        }
        self.stalled += usize::from(session.current_frame() == before);
        match session
            .events()
            .any(|it| matches!(it, GgrsEvent::DesyncDetected { .. }))
        {
            true => Err("the players are out of sync".into()),
            false => Ok(()),
        }
    }

    fn play(&mut self, frames: usize) -> Result<()> {
        let start = Instant::now();
        for frame in 0..frames {
            if self.purpose == Purpose::Counting || self.network.borrow().frame < Contest::WARM_UP {
                std::thread::sleep((Contest::TICK * frame as u32).saturating_sub(start.elapsed()));
            }
            self.network.borrow_mut().frame += 1;
            (0..self.players.len()).try_for_each(|it| self.frame(it))?;
        }
        Ok(())
    }
}

/// A match on links so long that it goes back by the timed depth. How long that is depends on how
/// many frames apart the handshake lets the players start, which differs from match to match.
fn timed_match(players: usize) -> Result<Game> {
    let path = Contest::TIMED_DEPTH + Contest::INPUT_DELAY;
    let lengths = [path, path - 1, path + 1, path - 2, path + 2];
    for one_way in lengths.into_iter().cycle().take(40) {
        let mut game = Game::start(Purpose::Timing, players, one_way, 2 * Contest::TIMED_DEPTH)?;
        game.play(Contest::TICKS)?;
        if game.times[0].len() > 50 && game.stalled == 0 {
            return Ok(game);
        }
    }
    Err("too few frames went back 8 ticks".into())
}

fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let players: usize = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["rollback"] => 2,
        ["rollback", "--players", players] => players.parse()?,
        _ => return Err("usage: peer-ggrs rollback [--players N]".into()),
    };
    let ticks = Contest::TICKS;
    let mut counted = Game::start(
        Purpose::Counting,
        players,
        Contest::ONE_WAY,
        Contest::TIMED_DEPTH,
    )?;
    counted.play(ticks)?;
    let bytes = counted.network.borrow().bytes_sent as f64 / (players * ticks) as f64;

    let mut timed = timed_match(players)?;
    let (library, frame) = (median(&mut timed.times[0]), median(&mut timed.times[1]));
    println!(
        r#"{{"peer":"ggrs","players":{players},"ticks":{ticks},"bytes_per_player_tick":{bytes:.2},"stalled_ticks":{},"library_us_per_rollback":{library:.1},"frame_us_per_rollback":{frame:.1}}}"#,
        counted.stalled
    );
    Ok(())
}
