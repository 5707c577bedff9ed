//! Finding games on the local network, with no set-up.
//!
//! A searcher sends queries by multicast and broadcast on each interface, and hosts answer by
//! unicast. So a listed address is known to work, and a host sends nothing unless it is asked.

mod announcer;
mod board;
pub(crate) mod packet;
mod proof;
mod searcher;
mod sockets;
pub(crate) mod table;

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use announcer::Announcer;
use board::Notice;
use searcher::{QuerySocket, Searcher};

use super::source::Outage;
use super::{Discovery, DiscoveryError, Filter, Listing};
use crate::platform::interfaces::{Interface, InterfaceFilter};
use crate::transport::Time;

/// How often to look for interfaces that have come or gone.
const SCAN_INTERVAL: Duration = Duration::from_secs(3);
/// The sockets are read no more often than this, however fast the frames.
const READ_INTERVAL: Duration = Duration::from_millis(4);

/// The games on the local network, on every interface that `MUSTER_INTERFACES` permits.
///
/// A game is announced only on the interfaces that its addresses belong to.
#[derive(Default)]
pub struct Lan {
    permitted: InterfaceFilter,
    /// Narrows `permitted` to the interface with this address.
    only: Option<IpAddr>,
    searcher: Option<Searcher>,
    notice: Notice,
    announcers: Vec<Announcer>,
    next_scan: Time,
    next_read: Time,
    outage: Outage,
    forbidden: Outage,
    buffer: Vec<u8>,
}

impl Lan {
    /// Discovery on every interface. It opens no socket until it searches or announces.
    pub fn new() -> Self {
        Self::default()
    }

    /// Discovery on the interface that has this address; on all of them for `0.0.0.0` or `::`.
    pub fn on(ip: impl Into<IpAddr>) -> Self {
        let mut lan = Self::new();
        lan.only = Some(ip.into()).filter(|ip| !ip.is_unspecified());
        lan
    }

    /// Discovery that stays on this machine.
    pub fn loopback() -> Self {
        Self::on([127, 0, 0, 1])
    }

    /// Acts on what has changed among the games that it announces, and tells whether there are any.
    fn read_board(&mut self) -> bool {
        let mut board = self.notice.board();
        for session in board.withdrawn.drain(..) {
            self.announcers
                .iter()
                .for_each(|it| it.say_goodbye(session));
        }
        if std::mem::take(&mut board.has_new_addresses) {
            self.next_scan = Time::ZERO;
        }
        if board.listings.is_empty() {
            self.announcers.clear();
        }
        !board.listings.is_empty()
    }

    /// Opens and closes sockets to match the interfaces. It fails only if none of them works.
    fn scan(&mut self) -> Result<(), String> {
        let mut usable = self.permitted.interfaces()?;
        // Loopback carries no IPv6 multicast, and a game at `::1` is announced over IPv4.
        usable.retain(|it| !(it.ip.is_loopback() && it.ip.is_ipv6()));
        if let Some(ip) = self.only {
            usable.retain(|it| it.owns(ip));
            if usable.is_empty() {
                return Err(format!("no permitted interface has the address {ip}"));
            }
        }
        let searching = (self.searcher.as_mut()).map_or(Ok(()), |it| {
            sync_sockets(
                &mut it.sockets,
                &usable,
                |it| &it.interface,
                QuerySocket::open,
            )
        });
        let board = self.notice.board();
        usable.retain(|interface| {
            (board.listings.values()).any(|it| announcer::serves(interface, &it.addresses))
        });
        let announcers = &mut self.announcers;
        sync_sockets(announcers, &usable, |it| &it.interface, Announcer::open).and(searching)
    }
}

/// Opens and closes the items of `open` to match `wanted`. It fails only if none is left open.
fn sync_sockets<T>(
    open: &mut Vec<T>,
    wanted: &[Interface],
    interface_of: impl Fn(&T) -> &Interface,
    make: impl Fn(&Interface) -> io::Result<T>,
) -> Result<(), String> {
    open.retain(|item| wanted.contains(interface_of(item)));
    let mut failure = None;
    for interface in wanted {
        if !open.iter().any(|item| interface_of(item) == interface) {
            match make(interface) {
                Ok(item) => open.push(item),
                Err(error) => failure = Some(format!("{}: {error}", interface.name)),
            }
        }
    }
    failure.filter(|_| open.is_empty()).map_or(Ok(()), Err)
}

impl Discovery for Lan {
    fn search(&mut self, filter: Option<&Filter>) {
        if filter.is_some() != self.searcher.is_some() {
            self.searcher = filter.map(|_| Searcher::default());
            self.next_scan = Time::ZERO;
        }
        if let Some((searcher, filter)) = self.searcher.as_mut().zip(filter) {
            searcher.set_code(filter.code);
        }
    }

    fn hides_unlisted(&self) -> bool {
        true
    }

    fn announce(&mut self, listing: Option<&Listing>) {
        self.notice.announce(listing);
        self.read_board();
    }

    fn fork(&mut self) -> Option<Box<dyn Discovery>> {
        Some(Box::new(self.notice.beside()))
    }

    fn update(&mut self, now: Time) -> Result<(), DiscoveryError> {
        if now < self.next_read || !self.read_board() && self.searcher.is_none() {
            return Ok(());
        }
        self.next_read = now + READ_INTERVAL;
        let mut outcome = Ok(());
        if now >= self.next_scan {
            self.next_scan = now + SCAN_INTERVAL;
            let scanned = self.scan();
            outcome = self.outage.note(scanned);
        }
        for announcer in &mut self.announcers {
            announcer.answer(&self.notice.board(), now, &mut self.buffer);
        }
        if let Some(searcher) = &mut self.searcher {
            searcher.update(now, &mut self.buffer);
        }
        outcome.map_err(|cause| {
            DiscoveryError::new(format!("cannot use the local network: {cause}"))
        })?;
        let lacks = self.searcher.as_ref().and_then(|it| it.lacks);
        Ok(self.forbidden.note(lacks.map_or(Ok(()), Err))?)
    }

    fn listings(&self) -> &[Listing] {
        self.searcher.as_ref().map_or(&[], |it| it.table.listings())
    }

    fn is_settled(&self) -> bool {
        self.searcher.as_ref().is_none_or(Searcher::is_settled)
    }
}

impl Drop for Lan {
    fn drop(&mut self) {
        self.announce(None);
    }
}

impl std::fmt::Debug for Lan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lan").finish_non_exhaustive()
    }
}
