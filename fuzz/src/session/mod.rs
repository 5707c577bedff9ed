//! One real session, the subject, and an input that plays everyone else.
//!
//! An input is a row of [steps](step). It can hand over raw datagrams, or have a sound link carry
//! its payloads and messages, so that a mutation there gets past the link's own checks. The subject
//! has no chance in it, so proofs that were recorded for it stay good.

mod carrier;
mod rig;
mod socket;
mod step;
mod story;

use muster_proto::__private::fuzzing::is_link_datagram;

use crate::game::Way;
use crate::sections;
use rig::{Rig, Role};
use step::Step;
use story::{Carriage, Story};

/// Bounds the simulated work that one input can ask for.
const MAX_STEPS: usize = 600;
const ROLES: [Role; 2] = [Role::Host, Role::Guest];

fn play<'a>((role, way): (Role, Way), steps: impl Iterator<Item = Step<'a>>) {
    let mut rig = Rig::new(role, way);
    steps.take(MAX_STEPS).for_each(|step| rig.apply(step));
    rig.finish();
}

fn steps(input: &[u8]) -> impl Iterator<Item = Step<'_>> {
    sections::split(input).map(Step::read)
}

fn seeds(subject: (Role, Way)) -> Vec<Vec<u8>> {
    let ways =
        |story| [Carriage::Unwrapped, Carriage::Raw].map(|way| story::tell(story, subject, way));
    let stories = Story::ALL.into_iter().flat_map(ways);
    stories.map(|steps| sections::join(&steps)).collect()
}

/// What guests send to a host.
pub mod host {
    use super::{Role, Way, play, steps};

    pub fn run(input: &[u8]) {
        play((Role::Host, Way::Replication), steps(input));
    }

    pub fn seeds() -> Vec<Vec<u8>> {
        super::seeds((Role::Host, Way::Replication))
    }
}

/// What a host and other guests send to a guest, which may come to host the world that they gave it.
pub mod guest {
    use super::{Role, Way, play, steps};

    pub fn run(input: &[u8]) {
        play((Role::Guest, Way::Replication), steps(input));
    }

    pub fn seeds() -> Vec<Vec<u8>> {
        super::seeds((Role::Guest, Way::Replication))
    }
}

/// The datagrams that are no link's, at a host or a guest as the first byte says.
pub mod handshake {
    use super::{ROLES, Step, Way, is_link_datagram, play, sections, steps};

    /// Later steps of a story are mostly empty frames.
    const SEED_STEPS: usize = 60;

    fn belongs(step: &Step<'_>) -> bool {
        match step {
            Step::Datagram(_, bytes) => !is_link_datagram(bytes),
            Step::Payload(..) | Step::Message(..) => false,
            _ => true,
        }
    }

    pub fn run(mut input: &[u8]) {
        let [role] = sections::take(&mut input);
        play(
            (ROLES[usize::from(role % 2)], Way::Replication),
            steps(input).filter(belongs),
        );
    }

    pub fn seeds() -> Vec<Vec<u8>> {
        let mut seeds = Vec::new();
        for (role, byte) in ROLES.into_iter().zip(0..) {
            for seed in super::seeds((role, Way::Replication))
                .into_iter()
                .step_by(2)
            {
                let all: Vec<_> = steps(&seed).filter(belongs).map(Step::write).collect();
                for kept in [&all[..], &all[..all.len().min(SEED_STEPS)]] {
                    seeds.push([vec![byte], sections::join(kept)].concat());
                }
            }
        }
        seeds
    }
}

/// What reaches the host or a guest of a rollback game, as the first byte says.
pub mod rollback {
    use super::{ROLES, Way, play, sections, steps};

    pub fn run(mut input: &[u8]) {
        let [role] = sections::take(&mut input);
        play((ROLES[usize::from(role % 2)], Way::Rollback), steps(input));
    }

    pub fn seeds() -> Vec<Vec<u8>> {
        let of_role = |(role, byte)| {
            let seeds = super::seeds((role, Way::Rollback)).into_iter();
            seeds.map(move |seed| [vec![byte], seed].concat())
        };
        ROLES.into_iter().zip(0..).flat_map(of_role).collect()
    }
}
