//! Converts between a session as it runs and as a save holds it.

use std::collections::{BTreeMap, BTreeSet};

use super::file::SavedWorld;
use super::format::{
    AbsentHost, AbsentHosts, Continuity, KeyDetails, PartyMember, SavedAccount, SavedIdentity,
    SavedParties, SavedPlayer, SavedSeat, Seating, StoredSession,
};
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::keys::PlayerKey;
use crate::base::listing::{Phase, SessionId};
use crate::base::party::{Party, PartyId};
use crate::base::text::clean_reason;
use crate::schema::{from_bytes, to_bytes};
use crate::session::auth::{Identity, Sealed, SessionSecret};
use crate::session::endpoint::Endpoint;
use crate::session::error::Error;
use crate::session::ids::{Epoch, LoadId};
use crate::session::options::{SessionOptions, check_reservations};
use crate::session::roster::{MAX_LOCAL_PLAYERS, PlayerRecord, PlayerState, Role};
use crate::session::state::{
    Access, AccessChecks, Attendance, BanRecord, HistoryPoint, PlayTime, PotentialHost, Privacy,
    SessionSnapshot,
};
use crate::world::World;

/// What a save keeps of a session. `host` is saving `world`, whose last tick is `tick`.
pub(crate) fn store_session(
    snapshot: &SessionSnapshot,
    host: &Identity,
    world: &World,
    tick: TickNumber,
) -> StoredSession {
    let (migration, config) = (&snapshot.migration, &snapshot.roster.config);
    let record = |id: PlayerId| {
        let players = &snapshot.roster.players;
        Some(&players[players.binary_search_by_key(&id, |it| it.id).ok()?])
    };
    let is_worth_saving = |it: &&PlayerRecord| {
        it.state.role == Role::Player || world.owned_by(it.id).next().is_some()
    };
    let only_saved = (migration.saved.keys()).filter(|key| !migration.seats.contains_key(key));
    let (mut seats, mut spectators) = (Vec::new(), Vec::new());
    for &key in migration.seats.keys().chain(only_saved) {
        let records = migration.players_of(key).filter_map(record);
        let records: Vec<_> = records.take(MAX_LOCAL_PLAYERS).collect();
        if records.iter().any(is_worth_saving) {
            let watching = records.iter().filter(|it| it.state.role == Role::Spectator);
            spectators.extend(watching.map(|it| it.id));
            let player = |record: &&PlayerRecord| SavedPlayer {
                id: record.id,
                name: record.name.clone(),
                team: record.state.team,
            };
            let (hosted, players) = (key == host.key, records.iter().map(player).collect());
            seats.push(SavedSeat {
                key,
                hosted,
                players,
            });
        }
    }
    let Access {
        checks, privacy, ..
    } = migration.access;
    let now = migration.attendance.at(tick, world.registry.tick_rate());
    let continuity = Continuity {
        identity: Some(SavedIdentity {
            session: config.session.0,
            host: host.key,
            secret: migration.access.secret.0,
            epoch: config.epoch.0,
            load: config.load.0,
            phase: snapshot.roster.phase,
        }),
        played_millis: now.played.millis,
        spectators,
        bans: (migration
            .bans
            .iter()
            .map(|(key, ban)| (*key, ban.reason.clone())))
        .collect(),
        reserved: migration.reserved.iter().copied().collect(),
        has_password: checks.password,
        has_admission_rule: checks.admission_rule,
        unannounced: privacy.unannounced,
        unlisted: privacy.unlisted,
    };
    let account =
        |it: &SavedSeat| Some((it.key, SavedAccount(migration.account_of(it.key)?.into())));
    let keys = KeyDetails {
        ban_ends: (migration
            .bans
            .iter()
            .filter_map(|(key, ban)| Some((*key, ban.until?))))
        .collect(),
        accounts: seats.iter().filter_map(account).collect(),
    };
    let member = |&SavedSeat { key, .. }| {
        let Party { id, size } = migration.details.get(&key)?.party?;
        Some(PartyMember {
            key,
            party: id.0,
            size,
        })
    };
    let parties = SavedParties(seats.iter().filter_map(member).collect());
    let last_player = migration.last_player;
    StoredSession {
        seating: Seating { last_player, seats },
        continuity,
        absent_hosts: seal_absent_hosts(snapshot, host),
        keys,
        parties,
    }
}

/// The members that `host` is looking for, in case they host too. `None` if there are none.
fn seal_absent_hosts(snapshot: &SessionSnapshot, host: &Identity) -> Option<Sealed> {
    let migration = &snapshot.migration;
    let present = snapshot.roster.players.iter().filter(|it| !it.state.away);
    let present: BTreeSet<_> = present.map(|it| it.id).collect();
    let is_here =
        |key| key == host.key || migration.players_of(key).any(|id| present.contains(&id));
    let absent = (migration.potential_hosts.iter()).filter(|(key, _)| !is_here(**key));
    let absent = absent.map(|(&key, PotentialHost { endpoint, parted })| AbsentHost {
        key,
        addresses: endpoint.addresses().to_vec(),
        fingerprint: endpoint.fingerprint(),
        parted: (parted.tick, parted.played.millis),
    });
    let absent = Some(AbsentHosts(absent.collect())).filter(|it| !it.0.is_empty())?;
    Some(host.sealing_key().seal(&to_bytes(&absent).ok()?))
}

/// The inverse, which gives nothing to anyone but the host who saved.
fn open_absent_hosts(
    sealed: &Sealed,
    host: &Identity,
) -> Option<BTreeMap<PlayerKey, PotentialHost>> {
    let AbsentHosts(absent) = from_bytes(&host.sealing_key().open(sealed)?).ok()?;
    let potential_host = |it: AbsentHost| {
        let (endpoint, (tick, millis)) = (Endpoint::new(it.addresses, it.fingerprint), it.parted);
        let played = PlayTime { millis };
        let parted = HistoryPoint { tick, played };
        (it.key, PotentialHost { endpoint, parted })
    };
    Some(absent.into_iter().map(potential_host).collect())
}

/// Applies a save to the `snapshot` of a new session, which `host` hosts with these
/// `options`. None of the save's players has a seat yet.
pub(crate) fn restore_session(
    saved: &SavedWorld,
    snapshot: &mut SessionSnapshot,
    options: &SessionOptions,
    host: &Identity,
) -> Result<(), Error> {
    let own = host.key;
    let (roster, migration) = (&mut snapshot.roster, &mut snapshot.migration);
    let continuity = saved.continuity();

    roster.properties = saved.properties();
    for (name, value) in options.lobby.properties.iter() {
        roster.properties.set(name, value.clone())?;
    }
    // Whoever saved it restarts the session, and anyone else opens another from it.
    if let Some(identity) = continuity.identity.filter(|it| it.host == own) {
        let config = &mut roster.config;
        (config.session, config.load) = (SessionId(identity.session), LoadId(identity.load));
        config.epoch = Epoch(identity.epoch).next();
        migration.access.secret = SessionSecret(identity.secret);
        let absent = saved
            .absent_hosts()
            .and_then(|it| open_absent_hosts(it, host));
        migration.potential_hosts = absent.unwrap_or_default();
        // A player who hosts gathers the others in the lobby again. A server just goes on.
        if options.player.names.is_empty() && identity.phase != Phase::Lobby {
            roster.phase = identity.phase;
        }
    }

    migration.attendance = Attendance {
        since: HistoryPoint {
            tick: saved.tick(),
            played: PlayTime {
                millis: continuity.played_millis,
            },
        },
        machines: 0,
    };
    let ends = BTreeMap::from_iter(saved.keys.ban_ends.iter().copied());
    for (key, reason) in &continuity.bans {
        let (reason, until) = (clean_reason(reason), ends.get(key).copied());
        migration.bans.insert(*key, BanRecord { reason, until });
    }
    migration.reserved.extend(&continuity.reserved);
    check_reservations(migration.reserved.len())?;
    migration.access.checks = AccessChecks {
        password: continuity.has_password && !options.access.drops_password(),
        admission_rule: continuity.has_admission_rule,
        heir_rule: false,
    };
    migration.access.privacy = options.access.privacy.tightened(Privacy {
        unannounced: continuity.unannounced && !options.access.announces,
        unlisted: continuity.unlisted,
        local: false,
    });

    migration.last_player = saved.seating().last_player;
    for seat in &saved.seating().seats {
        let record = |player: &SavedPlayer| PlayerRecord {
            id: player.id,
            name: player.name.clone(),
            state: PlayerState {
                team: player.team.filter(|team| team.0 < options.lobby.teams),
                role: match continuity.spectators.contains(&player.id) {
                    true => Role::Spectator,
                    false => Role::Player,
                },
                ..PlayerState::SAVED
            },
        };
        roster.players.extend(seat.players.iter().map(record));
        let ids = seat.players.iter().map(|player| player.id).collect();
        migration.saved.insert(seat.key, ids);
    }
    // A player who is new to the save takes the place of the host who made it.
    let mut seats = saved.seating().seats.iter();
    if options.player.role == Role::Player
        && !options.player.names.is_empty()
        && !migration.saved.contains_key(&own)
        && let Some(saved_host) = seats.find(|seat| seat.hosted)
        && let Some(players) = migration.saved.remove(&saved_host.key)
    {
        migration.saved.insert(own, players);
    }
    for (key, SavedAccount(account)) in &saved.keys.accounts {
        if migration.saved.contains_key(key) {
            migration.details.entry(*key).or_default().account = Some(account.clone());
        }
    }
    for &PartyMember { key, party, size } in &saved.parties.0 {
        if migration.saved.contains_key(&key) {
            let id = PartyId(party);
            migration.details.entry(key).or_default().party = Some(Party { id, size });
        }
    }
    migration.bans.remove(&own);
    Ok(())
}
