//! Shows a member's recorder what it needs, when it needs it. With none, each hook is one branch.

use std::sync::Arc;

use super::Member;
use super::sides::Keeper;
use crate::base::file_error::FileError;
use crate::schema::Data;
use crate::session::error::Error;
use crate::session::event::Event;
use crate::session::messages::{EnvelopeHeader, To};
use crate::session::stats::LinkReading;
use crate::storage::recording::{Recorder, RecordingSink};

impl Member {
    /// Records from now on. It must not be recording already.
    pub fn record(&mut self, sink: Box<dyn RecordingSink>) -> Result<(), FileError> {
        let mut recorder = Recorder::new(self.session.registry(), sink, self.session.now())?;
        self.start_meters(&mut recorder);
        if let Some(reading) = self.host_link() {
            recorder.traffic.open(&reading);
        }
        self.read_fields(&mut recorder);
        recorder.discard_traffic();
        if self.knows_types() {
            recorder.begin(self.session.registry(), self.session.now());
            recorder.failure().map_or(Ok(()), Err)?;
        }
        self.session.mailbox_mut().set_recording(true);
        self.recorder = Some(Box::new(recorder));
        Ok(())
    }

    /// Adds a message to the recording, if there is one, and sends it to nobody.
    pub fn record_message<M: Data>(&mut self, message: &M) -> Result<(), Error> {
        let encoded = self.session.mailbox_mut().encode_message(message)?;
        if (self.recorder.as_ref()).is_some_and(|it| self.has_other_types(it)) {
            self.observe();
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.own_message(encoded.kind, &encoded.bytes);
        }
        Ok(())
    }

    /// Whether it records.
    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// Completes the recording, if there is one.
    pub fn stop_recording(&mut self) -> Result<(), FileError> {
        let Some(mut recorder) = self.recorder.take() else {
            return Ok(());
        };
        recorder.begin(self.session.registry(), self.session.now());
        if !self.has_other_types(&recorder) {
            self.show(&mut recorder);
        }
        self.close_block(&mut recorder);
        self.stop_meters();
        recorder.finish()
    }

    /// Called before anything that can end a tick or send.
    #[inline]
    pub(super) fn observe(&mut self) {
        if let Some(recorder) = self.recorder.take() {
            self.observe_with(recorder);
        }
    }

    #[cold]
    fn observe_with(&mut self, mut recorder: Box<Recorder>) {
        if self.knows_types() {
            recorder.begin(self.session.registry(), self.session.now());
        }
        let error = if recorder.has_begun() && self.has_other_types(&recorder) {
            recorder.close_block();
            recorder.finish_for_new_types()
        } else {
            if recorder.has_begun() {
                self.show(&mut recorder);
            }
            let Some(error) = recorder.failure() else {
                return self.recorder = Some(recorder);
            };
            error
        };
        tracing::warn!("the recording has stopped: {error}");
        self.stop_meters();
        self.session.raise(Event::RecordingStopped(error));
    }

    /// Whether it hosts, or a host has welcomed it.
    fn knows_types(&self) -> bool {
        self.session.is_host() || self.session.link_stats().is_some()
    }

    fn has_other_types(&self, recorder: &Recorder) -> bool {
        !Arc::ptr_eq(&recorder.registry, self.session.registry())
    }

    fn show(&mut self, recorder: &mut Recorder) {
        for envelope in self.session.mailbox_mut().take_recorded() {
            match envelope.header {
                EnvelopeHeader::Message { kind, from, to, .. } => {
                    recorder.message(kind, from, to, envelope.body())
                }
                EnvelopeHeader::Request { kind, from, .. } => {
                    recorder.message(kind, Some(from), To::Host, envelope.body())
                }
                EnvelopeHeader::Reply(_)
                | EnvelopeHeader::Declined(_)
                | EnvelopeHeader::Expired(_) => {}
            }
        }
        self.start_meters(recorder);
        if recorder.is_due(self.session.now()) {
            self.close_block(recorder);
        }
        recorder.advance(self.session.now());
        let (is_seated, is_host_away) = (
            !self.session.players().is_empty(),
            self.session.is_host_away(),
        );
        if let Keeper::Rollback(side) = self.session.keeper_mut() {
            recorder.host_away(is_host_away);
            let journal = side.simulation_mut().journal.get_or_insert_default();
            return journal
                .entries
                .drain(..)
                .for_each(|it| recorder.confirmed_tick(it));
        }
        let (world, tick) = match self.session.keeper() {
            Keeper::Host(host) => (&**host.world(), host.is_ticking().then(|| host.world().now)),
            Keeper::Guest(guest) if is_seated => (
                guest.world(),
                Some(guest.world().received).filter(|it| it.0 > 0),
            ),
            Keeper::Guest(_) | Keeper::Rollback(_) => return,
        };
        recorder.host_away(is_host_away);
        recorder.roster(self.session.roster());
        if let Some(tick) = tick {
            recorder.tick(world, tick, self.session.roster());
        }
    }

    fn close_block(&mut self, recorder: &mut Recorder) {
        let guests = (self.session.as_host()).map(|host| host.state.seats.read_meters(host.sync));
        for reading in guests.into_iter().flatten().chain(self.host_link()) {
            recorder.traffic.read_link(reading);
        }
        self.read_fields(recorder);
        recorder.close_block();
    }

    fn read_fields(&self, recorder: &mut Recorder) {
        recorder.traffic.read_fields(match self.session.keeper() {
            Keeper::Host(host) => Some(host),
            Keeper::Guest(_) | Keeper::Rollback(_) => None,
        });
    }

    fn host_link(&self) -> Option<LinkReading> {
        (self.session.link_stats()).map(|link| LinkReading {
            link,
            ..LinkReading::default()
        })
    }

    /// Settles a host's links that have closed, and meters the new ones.
    fn start_meters(&mut self, recorder: &mut Recorder) {
        if let Some(host) = self.session.as_host() {
            for reading in host.state.seats.take_final_readings() {
                recorder.traffic.read_link(reading);
            }
            for reading in host.state.seats.start_meters(host.sync) {
                recorder.traffic.open(&reading);
            }
        }
    }

    fn stop_meters(&mut self) {
        self.session.mailbox_mut().set_recording(false);
        if let Keeper::Rollback(side) = self.session.keeper_mut() {
            side.simulation_mut().journal = None;
        }
        if let Some(host) = self.session.as_host() {
            host.state.seats.stop_meters();
        }
    }
}
