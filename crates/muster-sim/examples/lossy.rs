//! A guest joins through 20% loss, and ends up with the host's score.

use std::time::Duration;

use muster::{Protocol, Replicate, Session};
use muster_sim::{Conditions, Network};

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Score(u32);

fn main() -> Result<(), muster::Error> {
    let protocol = Protocol::new("my-game").value::<Score>();
    let network = Network::new(7);
    network.set_conditions(Conditions::new().delay(Duration::from_millis(50)).loss(0.2));
    let (desktop, laptop) = (network.machine(), network.machine());
    let host = Session::host(&protocol, desktop.settings().player("Ada"))?;
    let guest = Session::join(
        &protocol,
        desktop.address(),
        laptop.settings().player("Grace"),
    )?;

    let mut sessions = [host, guest];
    while network.elapsed() < Duration::from_secs(10) {
        network.advance(Duration::from_millis(16));
        for session in &mut sessions {
            session.update();
            while let Some(mut tick) = session.next_tick() {
                if let Some(mut host) = tick.as_host() {
                    host.set_value(Score(3))?;
                }
            }
        }
    }
    assert_eq!(sessions[1].view().value(), Some(Score(3)));
    Ok(())
}
