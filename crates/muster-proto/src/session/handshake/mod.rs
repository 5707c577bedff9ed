//! Connections that carry no seat: those being dialled, those being accepted, and those closing.

mod acceptor;
mod attempt;
mod close;
mod connections;
mod dialer;
mod ticket;

pub(crate) use acceptor::{AddressGroup, IncomingHello};
pub(crate) use attempt::{ConnectAttempt, OpenConnection, Peer, Response, SessionTypes};
pub(crate) use close::{DrainTimeouts, DrainTimer, DrainingLink};
pub(crate) use connections::Connections;
pub(crate) use dialer::RedirectPolicy;
