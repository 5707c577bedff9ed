//! What happened in a game, as front ends log or show it.

use std::collections::{BTreeSet, VecDeque};

use muster::{EntityId, Event, Phase, PlayerId, Session, Status, TickNumber};
use serde::{Serialize, Serializer};

use crate::rules::{Chat, Hull, Obituary, Round, Stage, has_all_news};

/// Something that happened. It serialises as a line of `--log-json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum News {
    /// This process hosts, from the start or as an heir.
    Listening {
        /// Where it accepts players.
        address: String,
        /// Its join code, by which a directory or the local network finds it.
        code: String,
        /// Its invite, which needs neither.
        invite: String,
    },
    /// A player has a seat. Those already there are announced too.
    Joined(Who),
    /// A player has fallen silent.
    Away(Who),
    /// A silent player has returned.
    Back(Who),
    /// A player has given up their seat.
    Left(Who),
    /// The match has begun, or had begun when this process arrived.
    Started,
    /// The match is over. It follows the kill that won it.
    Ended,
    /// A player has been given a ship.
    Spawned(Who),
    /// One pilot has destroyed another's ship.
    Kill {
        /// The one's name.
        killer: String,
        /// The other's.
        victim: String,
    },
    /// A station has fallen, or a pilot has crashed with nobody to blame.
    Destroyed {
        /// Its name.
        victim: String,
    },
    /// Another player's machine now hosts.
    HostChanged(Who),
    /// The host is silent, and this guest waits for it. It comes again as the wait goes on.
    HostAway {
        /// For how long it has been silent.
        seconds: u64,
    },
    /// The host has stopped for a planned restart, and this guest waits for it.
    HostRestarting,
    /// The wait is over: the same host is heard again, or its heir.
    HostBack {
        /// For how long there was silence.
        seconds: u64,
    },
    /// A player has said something.
    Chat {
        /// The speaker.
        name: String,
        /// The line, with no control characters.
        text: String,
    },
    /// The recording has stopped. The game goes on.
    Unrecorded {
        /// What went wrong.
        reason: String,
    },
    /// The system or the browser keeps the game from the local network.
    PermissionNeeded {
        /// What the player can do about it.
        cure: String,
    },
    /// A source of listings is down. The game goes on.
    Unlisted {
        /// What went wrong.
        reason: String,
    },
}

/// A player in the news.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Who {
    /// Their id, which stays the same while they hold their seat.
    #[serde(serialize_with = "as_number")]
    pub player: PlayerId,
    /// Their name, which is unique in the session.
    pub name: String,
}

fn as_number<S: Serializer>(player: &PlayerId, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u32(player.number())
}

impl std::fmt::Display for News {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Listening { address, code, .. } => {
                write!(f, "Hosting on {address}, with the join code {code}")
            }
            Self::Joined(who) => write!(f, "{} joined", who.name),
            Self::Away(who) => write!(f, "{} is away", who.name),
            Self::Back(who) => write!(f, "{} is back", who.name),
            Self::Left(who) => write!(f, "{} left", who.name),
            Self::Started => write!(f, "The match has started"),
            Self::Ended => write!(f, "The match is over"),
            Self::Spawned(who) => write!(f, "{} launched", who.name),
            Self::Kill { killer, victim } => write!(f, "{killer} killed {victim}"),
            Self::Destroyed { victim } => write!(f, "{victim} was destroyed"),
            Self::HostChanged(who) => write!(f, "{} is now the host", who.name),
            Self::HostAway { seconds } => {
                write!(f, "The host has been silent for {}", span(*seconds))
            }
            Self::HostRestarting => write!(f, "The host is restarting"),
            Self::HostBack { seconds } => {
                write!(f, "The game goes on after {} of silence", span(*seconds))
            }
            Self::Chat { name, text } => write!(f, "{name}: {text}"),
            Self::Unrecorded { reason } => write!(f, "The recording has stopped: {reason}"),
            Self::PermissionNeeded { cure } => write!(f, "Note that {cure}"),
            Self::Unlisted { reason } => write!(f, "Others may not find this game: {reason}"),
        }
    }
}

fn span(seconds: u64) -> String {
    match (seconds / 60, seconds % 60) {
        (0, seconds) => format!("{seconds} s"),
        (minutes, 0) => format!("{minutes} min"),
        (minutes, seconds) => format!("{minutes} min {seconds} s"),
    }
}

/// The seconds of a host's silence at which to report it next, having last done so at `reported`.
fn next_reminder(reported: u64) -> u64 {
    match reported {
        0 => 1,
        1..10 => 10,
        10..30 => 30,
        _ => (reported / 60 + 1) * 60,
    }
}

/// Turns the session's events, and what appears in its world, into news.
#[derive(Default)]
pub(super) struct Reporter {
    /// The ships and obituaries that have been reported and still exist.
    told: BTreeSet<EntityId>,
    /// Whether the session has ended, and the world has yet to show how. The two travel apart.
    owes_ending: bool,
    /// When the last match whose end was reported ended.
    last_ending: Option<TickNumber>,
    /// The whole seconds for which the host has been silent.
    silence: u64,
}

impl Reporter {
    pub fn hear(&mut self, session: &Session, event: Event, news: &mut VecDeque<News>) {
        if matches!(event, Event::PhaseChanged(_) | Event::Closed(_)) && self.owes_ending {
            self.owes_ending = false;
            self.report_world(session, news);
            news.push_back(News::Ended);
        }
        news.extend(self.translate(session, event));
    }

    fn translate(&mut self, session: &Session, event: Event) -> Option<News> {
        Some(match event {
            Event::Connected => {
                *self = Self::default();
                return None;
            }
            Event::Hosting => News::Listening {
                address: session.address()?.to_string(),
                code: session.join_code()?.to_string(),
                invite: session.invite()?.to_string(),
            },
            Event::Joined { player, name } => News::Joined(Who { player, name }),
            Event::Away { player, name } => News::Away(Who { player, name }),
            Event::Back { player, name } => News::Back(Who { player, name }),
            Event::Left { player, name, .. } => News::Left(Who { player, name }),
            Event::HostChanged { player, name } => News::HostChanged(Who { player, name }),
            Event::HostRestarting(_) => News::HostRestarting,
            Event::HostBack if self.silence > 0 => News::HostBack {
                seconds: std::mem::take(&mut self.silence),
            },
            Event::PhaseChanged(Phase::Playing) => News::Started,
            Event::PhaseChanged(Phase::Ended) => {
                self.owes_ending = true;
                return None;
            }
            Event::RecordingStopped(error) => News::Unrecorded {
                reason: error.to_string(),
            },
            Event::PermissionNeeded(permission) => News::PermissionNeeded {
                cure: permission.to_string(),
            },
            Event::ListingFailed(error) => News::Unlisted {
                reason: error.to_string(),
            },
            _ => return None,
        })
    }

    pub fn observe(&mut self, session: &mut Session, news: &mut VecDeque<News>) {
        if let Some(seconds) = session.host_silence().map(|it| it.as_secs()) {
            if seconds >= next_reminder(self.silence) {
                news.push_back(News::HostAway { seconds });
            }
            self.silence = self.silence.max(seconds);
        }
        while let Some(said) = session.next_message::<Chat>() {
            if let Some(speaker) = said.from.and_then(|id| session.roster().get(id)) {
                let text = said.message.text.replace(char::is_control, " ");
                news.push_back(News::Chat {
                    name: speaker.name().to_owned(),
                    text,
                });
            }
        }
        self.report_world(session, news);
        let world = session.latest();
        if self.owes_ending
            && let Some(round) = world.value::<Round>()
            && round.stage == Stage::Over
            && self.last_ending != Some(round.since)
            && has_all_news(&world, &round)
        {
            (self.owes_ending, self.last_ending) = (false, Some(round.since));
            news.push_back(News::Ended);
        }
    }

    fn report_world(&mut self, session: &Session, news: &mut VecDeque<News>) {
        let world = session.latest();
        // While the world is being sent afresh, what is missing from it may yet come back.
        if session.status() == Status::Live {
            self.told.retain(|&id| world.contains(id));
        }
        for (id, _) in world.iter::<Hull>() {
            if let Some(owner) = world
                .owner(id)
                .and_then(|player| session.roster().get(player))
                && self.told.insert(id)
            {
                news.push_back(News::Spawned(Who {
                    player: owner.id(),
                    name: owner.name().to_owned(),
                }));
            }
        }
        let deaths = world.iter::<Obituary>();
        let mut deaths: Vec<_> = deaths.filter(|&(id, _)| self.told.insert(id)).collect();
        deaths.sort_by_key(|(id, death)| (death.at, *id));
        for (_, Obituary { killer, victim, .. }) in deaths {
            news.push_back(match killer.filter(|_| victim.pilot.is_some()) {
                Some(killer) => News::Kill {
                    killer: killer.name,
                    victim: victim.name,
                },
                None => News::Destroyed {
                    victim: victim.name,
                },
            });
        }
    }
}
