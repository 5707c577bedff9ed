//! Adapts connections that run as async tasks to the game's loop, which never blocks on them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;

use super::backlog::Backlog;
use super::limiter::{ConnectionLimiter, Initiator};
use super::{
    Address, ChannelBinding, CloseReason, ConnectionId, MAX_DATAGRAM, MaybeSend, TransportError,
    TransportEvent, TransportStats,
};
use crate::platform::clock::Instant;
use crate::platform::tasks::{Executor, sleep, timeout};

/// How long a connection, or an attempt at one, lasts with no answer.
pub const TIMEOUT: Duration = Duration::from_secs(10);
/// In bytes: the most of one tick that waits for QUIC. A [`Backlog`] keeps it from filling slowly.
pub const SEND_QUEUE: usize = 64 << 10;
/// What QUIC keeps of one connection's datagrams until the thread reads them.
pub const RECEIVE_QUEUE: usize = u16::MAX as usize;
const MAX_CONNECTIONS: usize = 4096;
/// Connections from one initiator: more than a LAN party behind one router needs.
pub const MAX_PER_INITIATOR: u32 = 256;
/// How many datagrams wait for the game's loop: from one connection, and from all.
const MAX_WAITING: (usize, usize) = (1024, 32 * 1024);
/// Closing a QUIC connection discards its queue, so a close is delayed by this long.
const LINGER: Duration = Duration::from_millis(50);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

/// An open connection of some QUIC library.
pub trait AsyncConnection: Clone + Send + Sync + 'static {
    fn send(&self, datagram: &[u8]);
    fn receive(&self) -> impl Future<Output = Result<Bytes, CloseReason>> + MaybeSend;
    /// The room in the queue of datagrams that QUIC has yet to send.
    fn send_space(&self) -> usize;
    fn close(&self);
    fn stats(&self) -> TransportStats;
}

/// The outcome of a handshake.
pub struct Opened<W> {
    pub quic: W,
    pub address: Address,
    pub binding: ChannelBinding,
}

/// A permit for one connection. It is held until the game's loop has seen the connection end.
pub struct Permit(Arc<Mutex<ConnectionLimiter>>, Initiator);

impl Drop for Permit {
    fn drop(&mut self) {
        lock(&self.0).release(self.1);
    }
}

/// A [`ConnectionLimiter`] that threads share, whose permits are released when they are dropped.
pub struct Permits(Arc<Mutex<ConnectionLimiter>>);

impl Permits {
    pub fn new(permits: usize, per_initiator: u32) -> Self {
        let limiter = ConnectionLimiter::new(permits, per_initiator, Instant::now());
        Self(Arc::new(Mutex::new(limiter)))
    }

    pub fn take(&self, initiator: Initiator) -> Option<Permit> {
        let is_acquired = lock(&self.0).try_acquire(initiator, Instant::now());
        is_acquired.then(|| Permit(self.0.clone(), initiator))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

enum Event<W> {
    Opened(Opened<W>, Permit),
    Datagram(Bytes),
    Closed(CloseReason),
}

struct EventQueue<W> {
    events: Vec<(ConnectionId, Event<W>)>,
    waiting: HashMap<ConnectionId, usize>,
    dropped: u64,
}

/// The tasks' side of an [`AsyncAdapter`]: it queues events for the game's loop.
pub struct Dispatcher<W> {
    queue: Mutex<EventQueue<W>>,
    arrived: Condvar,
    next_id: AtomicU64,
    permits: Permits,
    is_listening: AtomicBool,
}

impl<W: AsyncConnection> Dispatcher<W> {
    pub fn is_listening(&self) -> bool {
        self.is_listening.load(Ordering::Relaxed)
    }

    pub fn permit(&self, initiator: Initiator) -> Option<Permit> {
        self.permits.take(initiator)
    }

    /// Runs a connection that the other end began. The game hears of it only if it opens.
    pub async fn accept(&self, permit: Permit, handshake: impl Future<Output = Option<Opened<W>>>) {
        if let Ok(Some(opened)) = timeout(TIMEOUT, handshake).await {
            self.forward(self.new_id(), opened, permit).await;
        }
    }

    fn new_id(&self) -> ConnectionId {
        ConnectionId(self.next_id.fetch_add(1, Ordering::Relaxed))
    }

    async fn forward(&self, id: ConnectionId, opened: Opened<W>, permit: Permit) {
        let quic = opened.quic.clone();
        self.push(id, Event::Opened(opened, permit));
        loop {
            match quic.receive().await {
                Ok(bytes) => self.push(id, Event::Datagram(bytes)),
                Err(reason) => return self.push(id, Event::Closed(reason)),
            }
        }
    }

    fn push(&self, id: ConnectionId, event: Event<W>) {
        let queue = &mut *self.queue();
        if let Event::Datagram(bytes) = &event {
            let waiting = queue.waiting.entry(id).or_default();
            *waiting += 1;
            let is_full = *waiting > MAX_WAITING.0 || queue.events.len() >= MAX_WAITING.1;
            if is_full || bytes.len() > MAX_DATAGRAM {
                queue.dropped += 1;
                return;
            }
        }
        queue.events.push((id, event));
        self.arrived.notify_one();
    }

    fn queue(&self) -> MutexGuard<'_, EventQueue<W>> {
        lock(&self.queue)
    }
}

/// The game's side, which implements most of `Transport`.
pub struct AsyncAdapter<W: AsyncConnection> {
    pub dispatcher: Arc<Dispatcher<W>>,
    open: HashMap<ConnectionId, (W, Backlog, Permit)>,
    /// Attempts that have no outcome yet, and whether each is still wanted.
    dialling: HashMap<ConnectionId, bool>,
    /// Swapped with the queue's buffer, so that neither allocates again.
    events: Vec<(ConnectionId, Event<W>)>,
    closed_stats: TransportStats,
    /// Dropped last, so that the connections are gone when it waits for their tasks to end.
    pub executor: Executor,
}

impl<W: AsyncConnection> AsyncAdapter<W> {
    pub fn new(thread: &str) -> Result<Self, TransportError> {
        let executor = Executor::new(thread)
            .map_err(|error| TransportError::Other(format!("cannot start {thread}: {error}")))?;
        let queue = EventQueue {
            events: Vec::new(),
            waiting: HashMap::new(),
            dropped: 0,
        };
        Ok(Self {
            dispatcher: Arc::new(Dispatcher {
                queue: Mutex::new(queue),
                arrived: Condvar::new(),
                next_id: AtomicU64::new(0),
                is_listening: AtomicBool::new(false),
                permits: Permits::new(MAX_CONNECTIONS, MAX_PER_INITIATOR),
            }),
            executor,
            open: HashMap::new(),
            dialling: HashMap::new(),
            events: Vec::new(),
            closed_stats: TransportStats::default(),
        })
    }

    #[cfg(feature = "iroh")]
    pub fn dial(
        &mut self,
        handshake: impl Future<Output = Result<Opened<W>, CloseReason>> + MaybeSend + 'static,
    ) -> Result<ConnectionId, TransportError> {
        let too_many = || TransportError::Other("too many connections are open".into());
        let permit = self
            .dispatcher
            .permit(Initiator::Own)
            .ok_or_else(too_many)?;
        let (id, dispatcher) = (self.dispatcher.new_id(), self.dispatcher.clone());
        self.dialling.insert(id, true);
        self.executor.spawn(async move {
            let outcome = timeout(TIMEOUT, handshake).await;
            match outcome.unwrap_or(Err(CloseReason::TimedOut)) {
                Ok(opened) => dispatcher.forward(id, opened, permit).await,
                Err(reason) => dispatcher.push(id, Event::Closed(reason)),
            }
        });
        Ok(id)
    }

    pub fn listen(&self) {
        self.dispatcher.is_listening.store(true, Ordering::Relaxed);
    }

    pub fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        let mut events = std::mem::take(&mut self.events);
        let mut queue = self.dispatcher.queue();
        std::mem::swap(&mut events, &mut queue.events);
        queue.waiting.clear();
        drop(queue);
        for (connection, event) in events.drain(..) {
            match event {
                Event::Opened(opened, _) if self.dialling.remove(&connection) == Some(false) => {
                    opened.quic.close();
                }
                Event::Opened(opened, permit) => {
                    let backlog = Backlog::new(opened.quic.send_space());
                    self.open.insert(connection, (opened.quic, backlog, permit));
                    handle(TransportEvent::Connected {
                        connection,
                        address: opened.address,
                        binding: opened.binding,
                        fingerprint: None,
                    });
                }
                Event::Datagram(bytes) if self.open.contains_key(&connection) => {
                    let bytes = &bytes;
                    handle(TransportEvent::Datagram { connection, bytes });
                }
                Event::Datagram(_) => {}
                Event::Closed(reason) => {
                    let was_wanted = self.dialling.remove(&connection) == Some(true);
                    if self.retire(connection).is_some() || was_wanted {
                        handle(TransportEvent::Closed { connection, reason });
                    }
                }
            }
        }
        self.events = events;
    }

    pub fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        if let Some((quic, backlog, _)) = self.open.get_mut(&connection)
            && datagram.len() <= MAX_DATAGRAM
            && backlog.admits(quic.send_space(), Instant::now())
        {
            quic.send(datagram);
        }
    }

    pub fn close(&mut self, connection: ConnectionId) {
        (self.dialling.entry(connection)).and_modify(|is_wanted| *is_wanted = false);
        if let Some(quic) = self.retire(connection) {
            self.executor.spawn(async move {
                sleep(LINGER).await;
                quic.close();
            });
        }
    }

    /// Whether it could wait, which a page cannot.
    pub fn wait(&self, at_most: Duration) -> bool {
        if cfg!(target_family = "wasm") {
            return false;
        }
        let is_empty = |queue: &mut EventQueue<W>| queue.events.is_empty();
        let arrived = &self.dispatcher.arrived;
        drop(arrived.wait_timeout_while(self.dispatcher.queue(), at_most, is_empty));
        true
    }

    pub fn stats(&self) -> TransportStats {
        let mut total = self.closed_stats;
        total.dropped = self.dispatcher.queue().dropped;
        (self.open.values()).fold(total, |total, (quic, ..)| total.plus(quic.stats()))
    }

    /// Lets what is queued leave, then gives `close` a moment to tell the other ends.
    pub fn finish(&self, close: impl Future<Output = ()> + MaybeSend + 'static) {
        let was_used = !self.open.is_empty() || self.closed_stats.packets_sent > 0;
        self.executor.run(SHUTDOWN_TIMEOUT, async move {
            if was_used {
                sleep(LINGER).await;
            }
            close.await;
        });
    }

    fn retire(&mut self, connection: ConnectionId) -> Option<W> {
        let (quic, ..) = self.open.remove(&connection)?;
        self.closed_stats = self.closed_stats.plus(quic.stats());
        Some(quic)
    }
}

/// Implements the methods of `Transport` that a type delegates to its field `adapter`.
macro_rules! adapter_methods {
    () => {
        fn listen(&mut self) -> Result<(), TransportError> {
            self.adapter.listen();
            Ok(())
        }

        fn fingerprint(&self) -> Option<Fingerprint> {
            None
        }

        fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
            self.adapter.send(connection, datagram);
        }

        fn flush(&mut self) {}

        fn close(&mut self, connection: ConnectionId) {
            self.adapter.close(connection);
        }

        fn wait(&mut self, timeout: Duration) -> bool {
            self.adapter.wait(timeout)
        }

        fn stats(&self) -> TransportStats {
            self.adapter.stats()
        }
    };
}
pub(super) use adapter_methods;
