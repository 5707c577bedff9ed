//! One of the browser's `WebTransport` objects, and the task that reads it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use js_sys::{Array, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use crate::Permission;
use crate::platform::browser::{describe, object};
use crate::platform::browser_permission::LocalAccess;
use crate::transport::web::protocol::{Hash, Nonce, PATH, PREFIX, binding, parse_hashes};
use crate::transport::{Address, ChannelBinding, CloseReason, MAX_DATAGRAM, Time};

/// Chromium may hold a handshake back for 90 s before it sends anything.
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(120);
/// How many datagrams wait in each direction. A hidden tab gets no frames, but still receives.
const MAX_WAITING: usize = 256;
/// A handshake on the local network that takes longer than this is waiting for the player.
const UNASKED_HANDSHAKE: Duration = Duration::from_secs(1);
/// The browser drops a datagram that it has not sent in this long, which is then out of date.
const MAX_AGE_MS: u32 = 100;
/// Closing discards what is queued, so a close is delayed by this long.
const LINGER_MS: u32 = 50;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &JsValue, milliseconds: u32);

    #[derive(Clone)]
    #[wasm_bindgen(js_name = WebTransport)]
    type Socket;
    #[wasm_bindgen(constructor, catch, js_class = "WebTransport")]
    fn new(url: &str, options: &Object) -> Result<Socket, JsValue>;
    #[wasm_bindgen(method, getter)]
    fn ready(this: &Socket) -> Promise;
    #[wasm_bindgen(method, getter)]
    fn closed(this: &Socket) -> Promise;
    #[wasm_bindgen(method, getter)]
    fn datagrams(this: &Socket) -> Datagrams;
    #[wasm_bindgen(method, getter, js_name = incomingUnidirectionalStreams)]
    fn streams(this: &Socket) -> Readable;
    #[wasm_bindgen(method, catch)]
    fn close(this: &Socket) -> Result<(), JsValue>;

    type Datagrams;
    #[wasm_bindgen(method, getter, js_name = maxDatagramSize)]
    fn max_size(this: &Datagrams) -> Option<u32>;
    #[wasm_bindgen(method, getter)]
    fn readable(this: &Datagrams) -> Readable;
    #[wasm_bindgen(method, getter)]
    fn writable(this: &Datagrams) -> Option<Writable>;
    #[wasm_bindgen(method, catch, js_name = createWritable)]
    fn create_writable(this: &Datagrams) -> Result<Writable, JsValue>;

    type Readable;
    #[wasm_bindgen(method, catch, js_name = getReader)]
    fn reader(this: &Readable) -> Result<Reader, JsValue>;
    type Reader;
    #[wasm_bindgen(method)]
    fn read(this: &Reader) -> Promise;

    type Writable;
    #[wasm_bindgen(method, catch, js_name = getWriter)]
    fn writer(this: &Writable) -> Result<Writer, JsValue>;
    type Writer;
    #[wasm_bindgen(method)]
    fn write(this: &Writer, bytes: &Uint8Array) -> Promise;
    #[wasm_bindgen(method, getter, js_name = desiredSize)]
    fn desired_size(this: &Writer) -> Option<f64>;
}

/// What a connection's task leaves for the game's loop.
#[derive(Default)]
pub struct Incoming {
    opened: Option<(Writer, ChannelBinding)>,
    pub datagrams: VecDeque<Vec<u8>>,
    pub dropped: u64,
    pub closed: Option<CloseReason>,
}

pub struct Connection {
    socket: Socket,
    began: Time,
    access: LocalAccess,
    writer: Option<Writer>,
    incoming: Rc<RefCell<Incoming>>,
}

impl Connection {
    pub fn start(address: &Address, now: Time) -> Result<Self, String> {
        let text = &address.as_str()[PREFIX.len()..];
        let (authority, path) = text.split_once('/').unwrap_or_default();
        let (socket, hashes) = dial(authority, path)?;
        let incoming = Rc::<RefCell<Incoming>>::default();
        let connection = Self {
            socket: socket.clone(),
            began: now,
            access: LocalAccess::to(authority.rsplit_once(':').unwrap_or_default().0),
            writer: None,
            incoming: incoming.clone(),
        };
        spawn_local(async move {
            let reason = match run(&socket, hashes, &incoming).await {
                Ok(reason) => reason,
                Err(error) => CloseReason::Other(describe(&error)),
            };
            incoming.borrow_mut().closed = Some(reason);
        });
        Ok(connection)
    }

    pub fn take_incoming(&self) -> Incoming {
        let mut incoming = self.incoming.take();
        // The size follows the path, which may change.
        incoming.closed = incoming
            .closed
            .or_else(|| too_narrow(&self.socket.datagrams()));
        incoming
    }

    /// Whether the browser seems to hold the handshake back until the player answers its question.
    pub fn awaits_player(&self, now: Time) -> bool {
        now.since(self.began) > UNASKED_HANDSHAKE && self.access.is_open()
    }

    /// Whether the browser took the datagram.
    pub fn send(&self, datagram: &[u8]) -> bool {
        let has_room = |writer: &&Writer| writer.desired_size() > Some(-(MAX_WAITING as f64));
        let writer = self.writer.as_ref().filter(has_room);
        let writer = writer.filter(|_| datagram.len() <= MAX_DATAGRAM);
        writer
            .inspect(|it| ignore_failure(&it.write(&datagram.into())))
            .is_some()
    }

    /// How the handshake ended, if it has.
    pub fn outcome(&mut self, now: Time) -> Option<Result<ChannelBinding, CloseReason>> {
        let mut incoming = self.incoming.borrow_mut();
        if let Some((writer, binding)) = incoming.opened.take() {
            self.writer = Some(writer);
            return Some(Ok(binding));
        }
        let is_late = now.since(self.began) > LONGEST_HANDSHAKE;
        let reason = (incoming.closed.take()).or(is_late.then_some(CloseReason::TimedOut))?;
        Some(Err(match self.access.is_denied() {
            true => CloseReason::NotPermitted(Permission::BrowserLocalNetwork),
            false => reason,
        }))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let socket = self.socket.clone();
        let close = Closure::once_into_js(move || drop(socket.close()));
        set_timeout(&close, LINGER_MS);
    }
}

/// Keeps a promise that fails from being logged as an unhandled rejection.
fn ignore_failure(promise: &Promise) {
    thread_local!(static IGNORE: Closure<dyn FnMut(JsValue)> = Closure::new(drop));
    IGNORE.with(|ignore| drop(promise.catch(ignore)));
}

/// Why the connection is of no use, if the browser would drop the longest datagrams without a word.
fn too_narrow(datagrams: &Datagrams) -> Option<CloseReason> {
    let size = datagrams
        .max_size()
        .filter(|&size| (size as usize) < MAX_DATAGRAM)?;
    Some(CloseReason::Other(format!(
        "the browser carries datagrams of {size} bytes here, and a game needs {MAX_DATAGRAM}"
    )))
}

fn dial(authority: &str, path: &str) -> Result<(Socket, [Hash; 2]), String> {
    let hashes = parse_hashes(path).ok_or("its certificate hashes are missing or damaged")?;
    if !Reflect::has(&js_sys::global(), &"WebTransport".into()).unwrap_or(false) {
        return Err("this browser has no WebTransport, or the page is not on https://".into());
    }
    let to_object = |hash: &Hash| {
        let value = Uint8Array::from(&hash[..]).into();
        object(&[("algorithm", "sha-256".into()), ("value", value)])
    };
    let pinned: Array = hashes.iter().map(to_object).collect();
    let options = object(&[
        ("serverCertificateHashes", pinned.into()),
        ("congestionControl", "low-latency".into()),
    ]);
    let socket = Socket::new(&format!("https://{authority}{PATH}{path}"), &options);
    Ok((socket.map_err(|error| describe(&error))?, hashes))
}

/// The stream's next item, or `None` at its end.
async fn next<T: JsCast>(reader: &Reader) -> Result<Option<T>, JsValue> {
    let result = JsFuture::from(reader.read()).await?;
    let value = Reflect::get(&result, &"value".into())?;
    Ok((!value.is_undefined()).then(|| value.unchecked_into()))
}

/// `None` from a host that is busy.
async fn read_nonce(socket: &Socket) -> Result<Option<Nonce>, JsValue> {
    let stream: Option<Readable> = next(&socket.streams().reader()?).await?;
    let reader = stream.ok_or("the host ended its greeting")?.reader()?;
    let mut bytes = Vec::new();
    while bytes.len() < size_of::<Nonce>() {
        let chunk: Option<Uint8Array> = next(&reader).await?;
        if chunk.is_none() && bytes.is_empty() {
            return Ok(None);
        }
        bytes.extend(chunk.ok_or("the host ended its greeting")?.to_vec());
    }
    Ok(Some(
        bytes.try_into().map_err(|_| "this is not a Muster host")?,
    ))
}

async fn run(
    socket: &Socket,
    hashes: [Hash; 2],
    incoming: &RefCell<Incoming>,
) -> Result<CloseReason, JsValue> {
    ignore_failure(&socket.closed());
    JsFuture::from(socket.ready()).await?;
    let datagrams = socket.datagrams();
    // The default of one loses all but the last datagram of a burst. The setting has had two names.
    for name in ["incomingHighWaterMark", "incomingMaxBufferedDatagrams"] {
        Reflect::set(&datagrams, &name.into(), &MAX_WAITING.into())?;
    }
    Reflect::set(&datagrams, &"outgoingMaxAge".into(), &MAX_AGE_MS.into())?;
    let writable = (datagrams.writable()).map_or_else(|| datagrams.create_writable(), Ok)?;
    let Some(nonce) = read_nonce(socket).await? else {
        return Ok(CloseReason::Busy);
    };
    if let Some(reason) = too_narrow(&datagrams) {
        return Ok(reason);
    }
    let binding = binding(&hashes, &nonce);
    incoming.borrow_mut().opened = Some((writable.writer()?, binding));

    let reader = datagrams.readable().reader()?;
    while let Some(datagram) = next::<Uint8Array>(&reader).await? {
        let mut incoming = incoming.borrow_mut();
        if datagram.length() as usize > MAX_DATAGRAM || incoming.datagrams.len() >= MAX_WAITING {
            incoming.dropped += 1;
        } else {
            incoming.datagrams.push_back(datagram.to_vec());
        }
    }
    Ok(CloseReason::ClosedByRemote)
}
