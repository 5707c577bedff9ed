//! The client speaks HTTPS to a directory behind a TLS proxy.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use muster::discovery::{Directory, Filter};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use crate::client::Game;
use crate::support::{Fixture, Store};

/// Passes on one search, which ends with its JSON's last brace, and the reply.
fn forward(mut client: impl Read + Write, directory: SocketAddr) -> std::io::Result<()> {
    let (mut request, mut byte) = (String::new(), [0]);
    while !request.ends_with('}') || request.matches('{').count() > request.matches('}').count() {
        client.read_exact(&mut byte)?;
        request.push(byte[0].into());
    }
    let mut directory = TcpStream::connect(directory)?;
    let request = request.replacen("\r\n", "\r\nConnection: close\r\n", 1);
    directory.write_all(request.as_bytes())?;
    std::io::copy(&mut directory, &mut client)?;
    client.flush()
}

#[test]
fn a_certificate_is_accepted_only_from_a_trusted_authority() {
    let directory = Fixture::new(Store::Memory);
    directory.list(1, json!({}));
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[allow(deprecated, reason = "ring is the provider that Muster builds with")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(vec![identity.cert.der().clone()], key.into());
    let (tls, behind) = (Arc::new(tls.unwrap()), directory.server.address());
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", proxy.local_addr().unwrap());
    let proxy = std::thread::spawn(move || {
        for stream in proxy.incoming().take(2) {
            let connection = ServerConnection::new(tls.clone()).unwrap();
            let _ = forward(StreamOwned::new(connection, stream.unwrap()), behind);
        }
    });

    let mut wary = Game::new(Directory::new(&url).unwrap());
    assert_eq!(wary.find(&Filter::new()), []);
    assert!(wary.errors[0].contains("certificate"), "{:?}", wary.errors);
    let trusting = Directory::new(&url).unwrap().trust(&identity.cert.pem());
    assert_eq!(Game::new(trusting.unwrap()).find(&Filter::new()).len(), 1);
    proxy.join().unwrap();

    let error = Directory::new(&url).unwrap().trust("hello").unwrap_err();
    assert!(error.to_string().contains("PEM"));
}
