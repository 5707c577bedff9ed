//! What an operator relies on.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use muster_directory::{Config, Server, StoreLocation};
use serde_json::{Value, json};

use crate::support::{Fixture, Request, Store, eventually};

on_each_store!(
    metrics_count_requests_and_games,
    a_listed_address_is_never_dialled,
);

fn metrics_count_requests_and_games(store: Store) {
    let directory = Fixture::new(store);
    directory.list(1, json!({}));
    directory.get("/a-strangers-words");
    assert_eq!(directory.get("/health").json()["status"], "ok");
    eventually("the gauge is set", || {
        (directory.get("/metrics").text).contains("muster_directory_games 1\n")
    });
    let text = directory.get("/metrics").text;
    assert!(text.contains(r#"requests_total{route="/v1/listings/{code}",outcome="ok"} 1"#));
    assert!(text.contains(r#"requests_total{route="other",outcome="no_such_route"} 1"#));
    assert!(!text.contains("strangers"));
}

fn a_listed_address_is_never_dialled(store: Store) {
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    bait.set_nonblocking(true).unwrap();
    let address = bait.local_addr().unwrap();
    let directory = Fixture::new(store);
    directory.list(
        1,
        json!({ "addresses": [address, format!("http://{address}/")] }),
    );
    assert_eq!(crate::quick::ask(&directory, 1, 1), "game 1");
    directory.advance(Duration::from_secs(60));
    drop(directory);
    assert_eq!(bait.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn the_description_matches_the_routes_and_the_listing() {
    let directory = Fixture::new(Store::Memory);
    let optional = json!({
        "version": { "number": 2, "oldest": 1 },
        "room": "arena",
        "parties": ["0123456789abcdef"],
    });
    let host = directory.list(1, optional);
    let description = directory.get("/v1/openapi.json").json();
    let paths = description["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 6);
    for (path, item) in paths {
        for method in ["GET", "PUT", "POST", "DELETE"] {
            let path = path.replace("{code}", &host.code.to_string());
            let status = directory.send(&Request::new(method, &path, "")).status;
            let is_described = item.get(method.to_lowercase()).is_some();
            assert_eq!(
                !matches!(status, 404 | 405),
                is_described,
                "{method} {path}"
            );
        }
    }
    let fields = |object: &Value| {
        object
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    let described = &description["components"]["schemas"]["Listing"]["properties"];
    assert_eq!(
        fields(described),
        fields(&directory.get(&host.path()).json())
    );
}

#[test]
#[ignore = "waits for an idle connection to be closed"]
fn a_proxys_idle_connection_outlasts_a_strangers() {
    let directories =
        [true, false].map(|on| Fixture::with(Store::Memory, |it| it.behind_proxy(on)));
    let [mut proxy, mut stranger] = directories
        .each_ref()
        .map(|it| TcpStream::connect(it.server.address()).unwrap());
    let request = "GET /health HTTP/1.1\r\nHost: x\r\n";
    for stream in [&mut proxy, &mut stranger] {
        write!(stream, "{request}\r\n").unwrap();
    }
    stranger.read_to_end(&mut Vec::new()).unwrap();
    std::thread::sleep(Duration::from_secs(1));

    write!(proxy, "{request}Connection: close\r\n\r\n").unwrap();
    let replies = std::io::read_to_string(proxy).unwrap();
    assert_eq!(replies.matches("HTTP/1.1 200").count(), 2, "{replies}");
}

#[test]
fn a_request_in_progress_is_answered_before_the_directory_stops() {
    let directory = Fixture::new(Store::Memory);
    let address = directory.server.address();
    let mut stream = TcpStream::connect(address).unwrap();
    let head = "POST /v1/search HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nExpect: 100-continue";
    write!(stream, "{head}\r\n\r\n").unwrap();
    stream
        .read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()])
        .unwrap();

    let stopping = std::thread::spawn(|| drop(directory));
    eventually("it stops accepting", || {
        TcpStream::connect(address).is_err()
    });
    stream.write_all(b"{}").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert!(reply.contains("access-control-allow-origin: *"), "{reply}");
    stopping.join().unwrap();
}

#[test]
fn a_port_in_use_and_a_wrong_store_are_named_without_the_password() {
    let directory = Fixture::new(Store::Memory);
    let address = directory.server.address();
    let error = Server::start(Config::new().listen(address)).err().unwrap();
    assert!(error.to_string().contains(&address.to_string()));

    for wrong in [
        "",
        "postgres://:secret@db",
        "redis://:secret@db:99999",
        "rediss://:secret@db",
    ] {
        let error = wrong.parse::<StoreLocation>().err().unwrap().to_string();
        assert!(
            error.contains("redis://") && !error.contains("secret"),
            "{error}"
        );
    }
    let store: StoreLocation = "redis://:secret@db:7000/2".parse().unwrap();
    assert_eq!(store.to_string(), "redis://db:7000");
    assert!(!format!("{:?}", Config::new().store(store)).contains("secret"));
}

#[cfg(unix)]
#[test]
fn a_program_may_wait_for_a_signal_inside_async_code_of_its_own() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let interrupt_this_test = || {
        let mut shell = std::process::Command::new("sh");
        let status = shell
            .args(["-c", &format!("kill -TERM {}", std::process::id())])
            .status();
        assert!(status.unwrap().success());
    };
    let address = runtime.block_on(async {
        let server = Server::start(Config::new().listen(([127, 0, 0, 1], 0))).unwrap();
        let address = server.address();
        server.run_until_signal(interrupt_this_test).unwrap();
        address
    });
    assert!(TcpStream::connect(address).is_err());
}
