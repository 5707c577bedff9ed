//! A live list of the games that can be joined.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use muster::Session;
use muster::discovery::{Filter, Listing, Search};
use muster::transport::Transport;
use muster_sim::SimTransport;

use crate::args::{fill, fixed_text, give_text, given, room, text};
use crate::handles::Table;
use crate::lobby::{MUSTER_NAME_SIZE, MusterPhase};
use crate::network::{MACHINES, MusterMachine};
use crate::protocol::{MusterProtocol, PROTOCOLS};
use crate::result::{MusterNetworkFailed, MusterResult, Outcome, found, guard};
use crate::session::{MusterSession, open};
use crate::settings::MusterSettings;

/// A search for games.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct MusterSearch {
    /// Opaque.
    pub id: u64,
}

/// One game that can be joined. Anyone can announce one, so it is a claim, not a fact.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct MusterListing {
    /// Names the game, through any change of host.
    pub id: u64,
    /// Players who hold a seat.
    pub players: u16,
    /// Seats in all.
    pub max_players: u16,
    /// Seats that a newcomer could take.
    pub free_seats: u16,
    /// How far its match has come.
    pub phase: MusterPhase,
    /// Whether joining takes a password.
    pub has_password: bool,
    /// The session's name.
    pub name: [c_char; MUSTER_NAME_SIZE],
}

struct Searcher {
    search: Search,
    /// On a simulated machine, the process that searches. It has the clock.
    process: Option<SimTransport>,
}

static SEARCHES: Table<Searcher> = Table::new("search");

fn listing(search: MusterSearch, id: u64) -> Outcome<Listing> {
    SEARCHES.with(search.id, |it| {
        let listing = it.search.listings().iter().find(|it| it.session.0 == id);
        listing
            .cloned()
            .ok_or_else(|| MusterNetworkFailed.because("that game is no longer listed"))
    })
}

/// Starts to look for the games that a protocol can join: on the local network if `machine` is zero, and
/// otherwise from that simulated machine, in place of any session there.
#[unsafe(no_mangle)]
pub extern "C" fn muster_search_create(
    protocol: MusterProtocol,
    machine: MusterMachine,
    out: Option<&mut MaybeUninit<MusterSearch>>,
) -> MusterResult {
    guard(|| {
        let (protocol, out) = (PROTOCOLS.cloned(protocol.id)?.protocol, given(out, "out")?);
        let filter = Filter::new()
            .game(protocol.name())
            .protocol_hash(protocol.hash()?)
            .version(protocol.versions());
        let searcher = match (machine.id != 0)
            .then(|| MACHINES.cloned(machine.id))
            .transpose()?
        {
            None => Searcher {
                process: None,
                search: Search::lan(filter),
            },
            Some(machine) => Searcher {
                process: Some(machine.transport()),
                search: Search::new(filter).source(machine.discovery()),
            },
        };
        out.write(MusterSearch {
            id: SEARCHES.insert(searcher),
        });
        Ok(())
    })
}

/// Brings the list up to date. Call it once a frame. After a failure the search goes on.
#[unsafe(no_mangle)]
pub extern "C" fn muster_search_update(search: MusterSearch) -> MusterResult {
    guard(|| {
        SEARCHES.with(search.id, |it| {
            Ok(match &it.process {
                Some(process) => it.search.update_at(process.now()),
                None => it.search.update(),
            }?)
        })
    })
}

/// The games that have been found, the fullest with room first. `count` gets how many there are, even if
/// that is more than `capacity`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_search_listings(
    search: MusterSearch,
    listings: *mut MusterListing,
    capacity: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (listings, count) = (
            unsafe { room(listings, capacity, "listings") }?,
            given(count, "count")?,
        );
        SEARCHES.with(search.id, |it| {
            let all = it.search.listings().iter().map(|it| MusterListing {
                id: it.session.0,
                players: it.players,
                max_players: it.max_players,
                free_seats: it.free_seats,
                phase: it.phase.into(),
                has_password: it.has_password,
                name: fixed_text(&it.name),
            });
            fill(listings, all, count)
        })
    })
}

/// A property of the listed game with this `id`. A number is given in decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_search_property(
    search: MusterSearch,
    id: u64,
    name: *const c_char,
    buffer: *mut c_char,
    capacity: usize,
) -> MusterResult {
    guard(|| {
        // SAFETY: the caller's promise.
        let (name, buffer) = unsafe { (text(name, "name")?, room(buffer, capacity, "buffer")?) };
        give_text(
            &found(listing(search, id)?.properties.get(name))?.to_string(),
            buffer,
        )
    })
}

/// Starts to join the listed game with this `id`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn muster_search_join(
    search: MusterSearch,
    id: u64,
    protocol: MusterProtocol,
    settings: Option<&MusterSettings>,
    out: Option<&mut MaybeUninit<MusterSession>>,
) -> MusterResult {
    guard(|| {
        let listing = listing(search, id)?;
        // SAFETY: the caller's promise.
        unsafe {
            open(protocol, settings, out, |protocol, settings| {
                Session::join(protocol, listing, settings)
            })
        }
    })
}

/// Ends a search.
#[unsafe(no_mangle)]
pub extern "C" fn muster_search_destroy(search: MusterSearch) -> MusterResult {
    guard(|| SEARCHES.remove(search.id).map(drop))
}
