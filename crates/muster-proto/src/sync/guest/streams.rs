//! Routes what arrives to the guest's own view or to its copy as an heir.

use super::decode::Decoded;
use super::replica::Replica;
use crate::ids::TickNumber;
use crate::link::Arrival;
use crate::sync::code::header::{Header, Stream};
use crate::time::Time;
use crate::wire::{BitReader, Malformed};
use crate::world::track::MAX_TICK;

#[derive(Debug)]
pub(super) struct Streams {
    pub view: Replica,
    /// The whole world, if this guest is an heir.
    pub legacy: Option<Box<Replica>>,
    /// The whole world from an earlier link, kept until this link has brought one.
    pub former: Option<Box<Replica>>,
    /// The newest tick that the clock has yet to hear of, when it came, and whether after a loss.
    pub arrived: Option<(TickNumber, Time, bool)>,
    pub unacknowledged: bool,
    decoded: Decoded,
}

impl Streams {
    pub fn new(view: Replica) -> Self {
        Self {
            view,
            legacy: None,
            former: None,
            arrived: None,
            unacknowledged: false,
            decoded: Decoded::default(),
        }
    }

    /// The replica of a stream. A newer heir's stream replaces the older.
    fn open(&mut self, stream: Stream) -> Option<(&mut Replica, &mut Decoded)> {
        if stream == Stream::VIEW {
            return Some((&mut self.view, &mut self.decoded));
        }
        if self
            .legacy
            .as_ref()
            .is_none_or(|legacy| legacy.stream < stream)
        {
            self.legacy = Some(Box::new(Replica::new(
                self.view.world.registry.clone(),
                stream,
                &[],
            )));
        }
        self.legacy
            .as_deref_mut()
            .filter(|legacy| legacy.stream == stream)
            .zip(Some(&mut self.decoded))
    }

    pub fn apply(
        &mut self,
        arrival: Arrival,
        bits: &mut BitReader<'_>,
        now: Time,
    ) -> Result<(), Malformed> {
        let newest = |stream| {
            [Some(&self.view), self.legacy.as_deref()]
                .into_iter()
                .flatten()
                .find(|replica| replica.stream == stream)?
                .progress
                .newest
        };
        let header = Header::read(bits, self.view.world.registry.horizon(), newest)?;
        let is_newer =
            header.stream == Stream::VIEW && self.view.progress.newest < Some(header.tick);
        let (replica, decoded) = self
            .open(header.stream)
            .ok_or(Malformed("a stream that has ended"))?;
        replica.apply_packet(&header, arrival.after_loss, decoded, bits)?;
        if header.stream != Stream::VIEW {
            replica.events.clear();
            replica.bury_ghosts();
            if replica.is_whole() {
                self.former = None;
            }
        }
        if is_newer {
            self.arrived = Some((header.tick, now, arrival.after_loss));
        }
        self.unacknowledged = true;
        Ok(())
    }

    pub fn apply_parcel(&mut self, parcel: &[u8]) -> Result<(), Malformed> {
        let mut bits = BitReader::new(parcel);
        let (stream, tick) = (
            Stream(bits.number()),
            TickNumber(bits.number_up_to(MAX_TICK / 2)),
        );
        bits.check()?;
        self.open(stream).map_or(Ok(()), |(replica, decoded)| {
            replica.apply_parcel(tick, decoded, &mut bits)
        })
    }
}
