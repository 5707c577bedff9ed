//! Routes what arrives to the guest's own view, or to its replica of the whole world as an heir.

use std::sync::Arc;

use super::decode::DecodedPacket;
use super::replica::Replica;
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::TickNumber;
use crate::replication::codec::digest::Digest;
use crate::replication::codec::fragment::reassembler;
use crate::replication::codec::header::{StateHeader, StreamId};
use crate::session::links::SyncLink;
use crate::session::links::fragment::Reassembler;
use crate::world::history::MAX_TICK;

#[derive(Debug)]
pub(super) struct GuestStreams {
    view: Replica,
    /// The whole world, if this guest is or was an heir. Each new stream carries on with it.
    heir: Option<Box<Replica>>,
    /// The newest heir's stream on this link, or [`StreamId::VIEW`] if there has been none.
    heir_stream: StreamId,
    heir_tick: Option<TickNumber>,
    /// What the heir's replica held when its stream began, until that has been sent.
    digest: Option<Arc<[u8]>>,
    reassembler: Reassembler,
    decoded: DecodedPacket,
}

impl GuestStreams {
    pub fn new(view: Replica) -> Self {
        Self {
            reassembler: reassembler(&view.world().registry),
            view,
            heir: None,
            heir_stream: StreamId::VIEW,
            heir_tick: None,
            digest: None,
            decoded: DecodedPacket::default(),
        }
    }

    pub fn view(&self) -> &Replica {
        &self.view
    }

    pub fn view_mut(&mut self) -> &mut Replica {
        &mut self.view
    }

    /// The heir's replica, once a host could start from it, and the newest tick at which it lacked nothing.
    pub fn whole_world(&self) -> Option<(&Replica, TickNumber)> {
        self.heir.as_deref().zip(self.heir_tick)
    }

    /// Carries on over a new link. Unless that continues the same history, the heir's replica only
    /// saves the next host some sending.
    pub fn restart(&mut self, is_same_history: bool) {
        self.view.restart(is_same_history);
        (self.heir_stream, self.digest) = (StreamId::VIEW, None);
        self.heir_tick = self.heir_tick.filter(|_| is_same_history);
        self.reassembler = reassembler(&self.view.world().registry);
    }

    /// Has the heir's replica forget archetypes that no row uses.
    pub fn sweep_heir(&mut self) {
        if let Some(heir) = &mut self.heir {
            heir.world_mut().sweep_archetypes(None);
        }
    }

    /// Queues the digest on the link, if one is waiting and there is room.
    pub fn send_digest(&mut self, link: &mut SyncLink) {
        self.digest.take_if(|it| link.send(it.clone()).is_some());
    }

    /// The replica of a stream. A newer heir's stream takes the replica over from an older.
    fn open(&mut self, stream: StreamId) -> Option<(&mut Replica, &mut DecodedPacket)> {
        if stream == StreamId::VIEW {
            return Some((&mut self.view, &mut self.decoded));
        }
        let empty = || Replica::new(self.view.world().registry.clone(), &[]).into();
        let heir = self.heir.get_or_insert_with(empty);
        if self.heir_stream < stream {
            let digest = Digest::of(heir.world(), stream, heir.newest());
            (self.heir_stream, self.digest) = (stream, Some(digest.encode().into()));
            heir.continue_as(stream);
        }
        (self.heir_stream == stream).then_some((heir, &mut self.decoded))
    }

    /// Applies a packet's payload. Gives its header, and whether that has a new tick of the view.
    pub fn apply_packet(
        &mut self,
        after_loss: bool,
        bits: &mut BitReader<'_>,
    ) -> Result<(StateHeader, bool), Malformed> {
        let newest_of_view = self.view.progress().newest();
        let newest = |stream| match &self.heir {
            _ if stream == StreamId::VIEW => newest_of_view,
            Some(heir) if stream == self.heir_stream => heir.progress().newest(),
            _ => None,
        };
        let header = StateHeader::read(bits, self.view.world().registry.horizon(), newest)?;
        let (replica, decoded) =
            (self.open(header.stream)).ok_or(Malformed("a stream that has ended"))?;
        replica.apply_packet(&header, after_loss, decoded, bits)?;
        if header.stream == StreamId::VIEW {
            return Ok((header, newest_of_view < Some(header.tick)));
        }
        replica.release_until(TickNumber(u64::MAX));
        let progress = *replica.progress();
        self.heir_tick = match self.heir_tick {
            Some(earlier) => progress.complete().or(Some(earlier)),
            None => (progress.is_synced()).then(|| progress.complete().unwrap_or_default()),
        };
        Ok((header, false))
    }

    /// Applies each transfer whose fragments have all arrived.
    pub fn read_fragments(&mut self, link: &mut SyncLink) {
        while let Some(bytes) = self.reassembler.next(link) {
            if let Err(error) = self.apply_transfer(&mut BitReader::new(&bytes)) {
                tracing::debug!("dropped a transfer: {error}");
            }
        }
    }

    fn apply_transfer(&mut self, bits: &mut BitReader<'_>) -> Result<(), Malformed> {
        let stream = StreamId(bits.number());
        let tick = TickNumber(bits.number_up_to(MAX_TICK / 2));
        bits.check()?;
        self.open(stream)
            .map_or(Ok(()), |(replica, decoded)| match bits.bit() {
                true => replica.apply_large_part(tick, bits),
                false => replica.apply_large_creation(tick, decoded, bits),
            })
    }
}
