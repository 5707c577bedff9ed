//! The threads and sockets of a running directory.

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use crate::http::{self, App, Limits, Remote};
use crate::metrics::Metrics;
use crate::service::Service;
use crate::{Config, Error, store};

/// More connections than this wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 50_000;
const MAX_HEADER_BYTES: usize = 16 * 1024;
/// How long requests in progress get at shutdown.
const DRAIN: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// How long connections are kept.
#[derive(Clone, Copy, Debug)]
struct Patience {
    /// How long one may sit idle, or take over a request's headers.
    idle: Duration,
    /// How long one may last, so that one that never reads its reply is not kept for ever.
    age: Duration,
}

impl Patience {
    const FOR_STRANGERS: Self = Self {
        idle: Duration::from_secs(10),
        age: Duration::from_secs(3600),
    };
    /// A proxy answers 502 if the directory closes a connection just as it is used again. So the
    /// proxy must close first, which Caddy does after 2 minutes, and some load balancers after 10.
    const FOR_A_PROXY: Self = Self {
        idle: Duration::from_secs(620),
        age: Duration::MAX,
    };
}

/// A directory that runs on threads of its own. Dropping it finishes the requests in progress and
/// stops it.
#[derive(Debug)]
#[must_use = "it stops when it is dropped"]
pub struct Server {
    address: SocketAddr,
    runtime: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// Starts to answer. A store that is down is no error: requests get 503 until it is up.
    pub fn start(config: Config) -> Result<Self, Error> {
        let cannot_listen = |cause| Error::Listen {
            address: config.listen,
            cause,
        };
        let listener = std::net::TcpListener::bind(config.listen).map_err(cannot_listen)?;
        listener.set_nonblocking(true).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let runtime = Runtime::new().map_err(Error::System)?;
        let handle = runtime.handle().clone();
        let _context = handle.enter();
        let listener = TcpListener::from_std(listener).map_err(cannot_listen)?;
        let store = store::open(&config.store).map_err(|error| Error::Store(error.to_string()))?;
        let patience = match config.behind_proxy {
            true => Patience::FOR_A_PROXY,
            false => Patience::FOR_STRANGERS,
        };
        let app = Arc::new(App {
            limits: Limits::new(&config),
            metrics: Metrics::new(),
            service: Service {
                store,
                clock: config.clock,
                max_games: config.max_games,
            },
        });
        runtime.spawn(maintain(app.clone()));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("muster-directory".into());
        let thread =
            thread.spawn(move || runtime.block_on(serve(listener, app, patience, stopped)));
        tracing::info!(%address, store = %config.store, "listening");
        Ok(Self {
            address,
            runtime: handle.clone(),
            running: Some((stop, thread.map_err(Error::System)?)),
        })
    }

    /// Where it accepts requests.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Blocks until Ctrl-C or SIGTERM, then stops. `ready` is called once those are being caught.
    pub fn run_until_signal(self, ready: impl FnOnce()) -> Result<(), Error> {
        // Unlike `block_on`, this may be called from a program's own async code.
        let (caught, waiting) = mpsc::channel();
        {
            let _context = self.runtime.enter();
            let signal = signal().map_err(Error::System)?;
            tokio::spawn(async move { caught.send(signal.await) });
        }
        ready();
        let _ = waiting.recv();
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

#[cfg(unix)]
fn signal() -> std::io::Result<impl Future<Output = Option<()>>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            caught = interrupt.recv() => caught,
            caught = terminate.recv() => caught,
        }
    })
}

/// Tokio holds the console's close handler, at whose return Windows would end the process.
#[cfg(windows)]
fn signal() -> std::io::Result<impl Future<Output = Option<()>>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close, ctrl_shutdown};
    let (mut interrupt, mut close, mut shutdown) = (ctrl_c()?, ctrl_close()?, ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            caught = interrupt.recv() => caught,
            caught = close.recv() => caught,
            caught = shutdown.recv() => caught,
        }
    })
}

async fn serve(
    listener: TcpListener,
    app: Arc<App>,
    patience: Patience,
    stopped: oneshot::Receiver<()>,
) {
    let connections = GracefulShutdown::new();
    tokio::select! {
        () = accept(listener, app, patience, &connections) => {}
        _ = stopped => {}
    }
    let drained = timeout(DRAIN, connections.shutdown()).await.is_ok();
    tracing::info!(drained, "stopped");
}

async fn accept(
    listener: TcpListener,
    app: Arc<App>,
    patience: Patience,
    connections: &GracefulShutdown,
) {
    let routes = TowerToHyperService::new(http::router(app));
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut protocol = http1::Builder::new();
    protocol
        .timer(TokioTimer::new())
        .header_read_timeout(patience.idle);
    protocol.max_buf_size(MAX_HEADER_BYTES);
    while let Ok(permit) = room.clone().acquire_owned().await {
        let (stream, remote) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let routes = routes.clone();
        let service = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(Remote(remote));
            routes.call(request)
        });
        let connection = protocol.serve_connection(TokioIo::new(stream), service);
        let connection = connections.watch(connection);
        tokio::spawn(async move {
            if let Ok(Err(error)) = timeout(patience.age, connection).await {
                tracing::trace!(%remote, %error, "connection ended");
            }
            drop(permit);
        });
    }
}

/// Returns the number of games, if all is well with the store.
async fn tend(service: &Service) -> store::Result<usize> {
    service.sweep().await?;
    service.store.check_writable().await?;
    service.store.len().await
}

/// Sweeps the store, and tells the log and the metrics when it goes and comes.
async fn maintain(app: Arc<App>) {
    let mut was_up = true;
    loop {
        app.limits.tidy();
        let games = tend(&app.service).await;
        match &games {
            Ok(_) if !was_up => tracing::info!("the store works again"),
            Err(cause) if was_up => tracing::warn!(%cause, "the store is out of order"),
            _ => {}
        }
        was_up = games.is_ok();
        app.metrics.store_up.set(was_up.into());
        if let Ok(games) = games {
            app.metrics.games.set(games.try_into().unwrap_or(i64::MAX));
        }
        sleep(SWEEP_INTERVAL).await;
    }
}
