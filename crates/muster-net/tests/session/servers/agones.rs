//! A server in a fleet. The sidecar here is a stand-in, written from Agones' published REST interface.

use std::sync::{Arc, Mutex};
use std::thread;

use muster::Status;
use muster::server::{Agones, ServerSettings};
use serde_json::{Value, json};
use tiny_http::{Request, Response};

use super::Live;

#[derive(Default)]
struct GameServer {
    /// How many more requests fail, as they do until the sidecar has started.
    is_starting: usize,
    states: Vec<&'static str>,
    health: usize,
    /// The count and the capacity of `rooms`, if the fleet declares that counter.
    counter: Option<(i64, i64)>,
}

impl GameServer {
    fn answer(&mut self, request: &mut Request) -> (u16, Value) {
        let body: Option<Value> = serde_json::from_reader(request.as_reader()).ok();
        if let Some(left) = self.is_starting.checked_sub(1) {
            self.is_starting = left;
            return (503, json!({ "code": 14 }));
        }
        match (request.method().as_str(), request.url(), body) {
            ("POST", "/ready", Some(_)) => self.states.push("Ready"),
            ("POST", "/allocate", Some(_)) => self.states.push("Allocated"),
            ("POST", "/shutdown", Some(_)) => self.states.push("Shutdown"),
            ("POST", "/health", Some(_)) => self.health += 1,
            ("GET", "/gameserver", _) => {
                let ports = json!([{ "name": "default", "port": 7654 }]);
                return (
                    200,
                    json!({ "status": { "address": "127.0.0.2", "ports": ports } }),
                );
            }
            ("PATCH", "/v1beta1/counters/rooms", Some(body)) if self.counter.is_some() => {
                // JSON carries a 64-bit integer as a string.
                let [count, capacity] =
                    ["count", "capacity"].map(|it| body[it].as_str().unwrap().parse().unwrap());
                if !(0..=capacity).contains(&count) {
                    return (400, json!({ "code": 11 }));
                }
                self.counter = Some((count, capacity));
            }
            _ => return (404, json!({ "code": 5 })),
        }
        (200, json!({}))
    }
}

fn sidecar(state: GameServer) -> (Agones, Arc<Mutex<GameServer>>) {
    let (http, state) = (
        tiny_http::Server::http("127.0.0.1:0").unwrap(),
        Arc::new(Mutex::new(state)),
    );
    let (port, shared) = (http.server_addr().to_ip().unwrap().port(), state.clone());
    thread::spawn(move || {
        for mut request in http.incoming_requests() {
            let (status, body) = shared.lock().unwrap().answer(&mut request);
            request
                .respond(Response::from_string(body.to_string()).with_status_code(status))
                .unwrap();
        }
    });
    (Agones::at(port), state)
}

#[test]
fn a_server_is_ready_then_allocated_while_it_has_players_and_shuts_down_once_drained() {
    for counter in [Some((0, 0)), None] {
        let (agones, state) = sidecar(GameServer {
            is_starting: 2,
            counter,
            ..GameServer::default()
        });
        let state = || state.lock().unwrap();
        let mut live = Live::new(
            ServerSettings::new()
                .on_demand(true)
                .max_rooms(8)
                .agones(agones),
        );
        let counts = |rooms| state().counter == counter.map(|_| (rooms, 8));
        live.until(|it| counts(0) && it.server.address().unwrap().as_str() == "127.0.0.2:7654");
        live.until(|_| state().states == ["Ready"] && state().health > 0);

        let first = live.join("a");
        live.until(|_| counts(1) && state().states.len() == 2);
        live.guests[first].leave();
        live.until(|_| counts(0) && state().states.len() == 3);
        let second = live.join("b");
        live.until(|_| counts(1) && state().states.len() == 4);
        live.server.drain();
        live.guests[second].leave();
        live.until(|it| it.server.is_finished() && it.guests[second].status() == Status::Closed);
        drop(live);
        assert_eq!(
            state().states,
            ["Ready", "Allocated", "Ready", "Allocated", "Shutdown"]
        );
    }
}
