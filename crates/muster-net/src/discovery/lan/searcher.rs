//! The searching side: sends queries on every interface, and collects the answers.

use std::collections::VecDeque;
use std::io;
use std::net::UdpSocket;
use std::time::Duration;

use super::packet::{CodeProof, Nonce, Packet};
use super::sockets;
use super::table::{AnswerTable, LIFETIME};
use crate::Permission;
use crate::discovery::JoinCode;
use crate::platform::interfaces::Interface;
use crate::platform::{permission, random};
use crate::transport::Time;

/// The first queries come quickly, in case some are lost. A search has settled after them.
const FIRST_QUERIES: u32 = 5;
const FIRST_INTERVAL: Duration = Duration::from_millis(120);
const INTERVAL: Duration = Duration::from_millis(500);
/// After this many queries, a search by code is taken to wait for a lost host, and slows down.
const WAITING_AFTER: u32 = 20;
const WAITING_INTERVAL: Duration = Duration::from_secs(2);

/// The socket that sends queries from one address of one interface.
pub struct QuerySocket {
    pub interface: Interface,
    socket: UdpSocket,
}

impl QuerySocket {
    pub fn open(interface: &Interface) -> io::Result<Self> {
        Ok(Self {
            interface: interface.clone(),
            socket: sockets::open_unicast(interface)?,
        })
    }
}

#[derive(Default)]
pub struct Searcher {
    pub sockets: Vec<QuerySocket>,
    pub table: AnswerTable,
    /// The queries that may still be answered, and when each left.
    open: VecDeque<(Nonce, Time)>,
    /// The code that is searched for, without which an unlisted game does not answer.
    code: Option<JoinCode>,
    /// Queries sent since the code was set.
    queries: u32,
    next_query: Time,
    /// The permission for want of which the last query left on no interface but loopback.
    pub lacks: Option<Permission>,
}

impl Searcher {
    pub fn set_code(&mut self, code: Option<JoinCode>) {
        if std::mem::replace(&mut self.code, code) != code && code.is_some() {
            (self.queries, self.next_query) = (0, Time::ZERO);
        }
    }

    pub fn is_settled(&self) -> bool {
        self.queries > FIRST_QUERIES
    }

    pub fn update(&mut self, now: Time, buffer: &mut Vec<u8>) {
        self.open.retain(|&(_, sent)| now.since(sent) < LIFETIME);
        for QuerySocket { interface, socket } in &self.sockets {
            sockets::drain(socket, interface, buffer, |from, nonce, packet| {
                let Some(&(_, sent)) = self.open.iter().find(|query| query.0 == nonce) else {
                    return;
                };
                match packet {
                    Packet::Answer(listing) => self.table.add(from, *listing, now.since(sent), now),
                    Packet::Goodbye(session) => self.table.remove(from, session),
                    Packet::Query(_) => {}
                }
            });
        }
        self.table.refresh(now);
        if now >= self.next_query {
            self.query(now, buffer);
        }
    }

    fn query(&mut self, now: Time, buffer: &mut Vec<u8>) {
        self.queries = self.queries.wrapping_add(1);
        self.next_query = now
            + match self.queries {
                ..=FIRST_QUERIES => FIRST_INTERVAL,
                WAITING_AFTER.. if self.code.is_some() => WAITING_INTERVAL,
                _ => INTERVAL,
            };
        let nonce = Nonce(u64::from_ne_bytes(random::bytes()));
        self.open.push_back((nonce, now));
        let (mut has_left, mut lacks) = (false, None);
        for QuerySocket { interface, socket } in &self.sockets {
            let proof = (self.code)
                .and_then(|code| Some(CodeProof::new(code, nonce, socket.local_addr().ok()?)));
            Packet::Query(proof).write(nonce, buffer);
            for to in sockets::query_targets(interface) {
                match sockets::send(socket, buffer, to) {
                    _ if interface.ip.is_loopback() => {}
                    Ok(()) => has_left = true,
                    Err(error) => lacks = lacks.or(permission::lacked(&error, to.ip())),
                }
            }
        }
        self.lacks = lacks.filter(|_| !has_left);
    }
}
