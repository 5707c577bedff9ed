//! Receives a datagram: checks it, applies its ack, and passes payloads up in order.

use std::time::Duration;

use super::header::{BodyFlags, Losses, PacketHeader, Probe, SEQUENCE_BITS};
use super::reorder::BufferedPacket;
use super::sent::OUTAGE;
use super::{AckStatus, Arrival, Dropped, Link, Sequence, WINDOW, closing, header, messages};
use crate::base::bits::{BitReader, MAX_DATAGRAM, Malformed, unwrap_from};
use crate::base::time::Time;

/// The weight of one packet in the reported loss.
const LOSS_GAIN: f32 = 1.0 / 128.0;
/// A refused packet further ahead than this is treated as noise: the packets before it are not
/// marked lost.
const PLAUSIBLE_GAP: u64 = 8;

const ACK_OF_UNSENT: Malformed = Malformed("an ack covers a packet that was never sent");

/// Reads a packet's payload, or refuses it.
pub trait PayloadHandler: FnMut(Arrival, &mut BitReader<'_>) -> Result<(), Malformed> {}

impl<F: FnMut(Arrival, &mut BitReader<'_>) -> Result<(), Malformed>> PayloadHandler for F {}

impl Link {
    /// Takes a datagram, and calls `payload` for each packet with a payload whose turn has come.
    ///
    /// If `payload` fails, its packet is lost, messages and all.
    pub fn receive(
        &mut self,
        datagram: &[u8],
        now: Time,
        payload: &mut impl PayloadHandler,
    ) -> Result<(), Dropped> {
        let outcome = match datagram.first() {
            _ if datagram.len() > MAX_DATAGRAM => Err(Dropped::Oversized),
            Some(kind) if kind & 1 == 0 => self.receive_packet(datagram, now, payload),
            Some(&header::PROBE) => self.receive_probe(datagram, now, payload),
            Some(&closing::FINAL_COUNT) => self.receive_final_count(datagram),
            _ => Err(Malformed("not a datagram of the link").into()),
        };
        match outcome {
            Ok(()) => {
                self.totals.packets_received += 1;
                self.totals.bytes_received += datagram.len() as u64;
            }
            Err(_) => self.totals.dropped += 1,
        }
        outcome
    }

    /// Gives up on gaps that have waited long enough, and passes up the packets behind them.
    pub fn release(&mut self, now: Time, payload: &mut impl PayloadHandler) {
        while let Some(buffered) = self.reorder.next_due(self.received.expected(), now) {
            self.deliver_buffered(buffered, payload);
        }
    }

    fn receive_packet(
        &mut self,
        datagram: &[u8],
        now: Time,
        payload: &mut impl PayloadHandler,
    ) -> Result<(), Dropped> {
        let mut body = BitReader::new(datagram);
        let header = PacketHeader::read(&mut body)?;
        let expected = self.received.expected();
        let sequence = unwrap_from(expected, header.sequence, SEQUENCE_BITS);
        let gap = sequence - expected;
        if gap >= WINDOW as u64 || self.reorder.holds(sequence) {
            let earlier = sequence.wrapping_sub(1 << SEQUENCE_BITS);
            self.reorder.record_late(earlier, now);
            return Err(Dropped::Stale);
        }
        let ack = (header.ack).filter(|_| sequence >= self.received.acks_valid_from);
        let resolved = self.sent.resolved();
        let ack = ack.map(|ack| (unwrap_from(resolved, ack.end, ack.end_bits), ack));
        if ack.as_ref().is_some_and(|ack| ack.0 > self.sent.next()) {
            return Err(ACK_OF_UNSENT.into());
        }
        let rest = skip_frames(body.clone(), header.flags)?;

        let mut outcome = Ok(());
        if self.reorder.is_empty() && (gap == 0 || !self.reorder.should_wait(now)) {
            outcome = self.offer(sequence, header.flags, rest, payload);
            if gap > PLAUSIBLE_GAP {
                outcome?;
            }
            self.decide(sequence, header.flags, outcome.map(|()| body), now);
        } else {
            let datagram = self.reorder.copy(datagram);
            self.reorder.hold(BufferedPacket {
                sequence,
                arrived: now,
                datagram,
                body: body.position(),
                flags: header.flags,
            });
            self.release(now, payload);
        }
        self.record_arrival(now);
        if let Some((end, ack)) = ack {
            self.received.acks_valid_from = sequence + 1;
            self.take_ack(end, &ack.losses, ack.delay, now);
        }
        Ok(outcome?)
    }

    fn receive_probe(
        &mut self,
        datagram: &[u8],
        now: Time,
        payload: &mut impl PayloadHandler,
    ) -> Result<(), Dropped> {
        let probe = Probe::read(&mut BitReader::new(datagram))?;
        if probe.end > self.sent.next() {
            return Err(ACK_OF_UNSENT.into());
        }
        if probe.next > self.received.expected() + WINDOW as u64 {
            return Err(Malformed("a probe is ahead of the window").into());
        }
        if probe.serial < self.received.next_probe {
            return Err(Dropped::Stale);
        }
        self.received.next_probe = probe.serial + 1;
        self.received.acks_valid_from = self.received.acks_valid_from.max(probe.next);
        while let Some(buffered) = self.reorder.next_before(probe.next) {
            self.deliver_buffered(buffered, payload);
        }
        if probe.next > self.received.expected() {
            self.received.lose_until(probe.next);
            self.timers.want_ack(now);
        }
        self.release(now, payload);
        self.record_arrival(now);
        self.take_ack(probe.end, &probe.losses, None, now);
        Ok(())
    }

    fn deliver_buffered(&mut self, buffered: BufferedPacket, payload: &mut impl PayloadHandler) {
        let mut body = BitReader::new(&buffered.datagram);
        body.skip(buffered.body);
        let outcome = skip_frames(body.clone(), buffered.flags)
            .and_then(|rest| self.offer(buffered.sequence, buffered.flags, rest, payload));
        self.totals.dropped += u64::from(outcome.is_err());
        let body = outcome.map(|()| body);
        self.decide(buffered.sequence, buffered.flags, body, buffered.arrived);
        self.reorder.recycle(buffered.datagram);
    }

    /// Lets the handler take or refuse a packet's payload.
    fn offer(
        &self,
        sequence: u64,
        flags: BodyFlags,
        mut rest: BitReader<'_>,
        payload: &mut impl PayloadHandler,
    ) -> Result<(), Malformed> {
        if !flags.payload {
            return Ok(());
        }
        let arrival = Arrival {
            sequence: Sequence(sequence),
            after_loss: self.received.after_loss() || sequence > self.received.expected(),
        };
        payload(arrival, &mut rest)
    }

    /// Marks a packet as delivered or lost, and the gap before it as lost, and takes its messages.
    fn decide(
        &mut self,
        sequence: u64,
        flags: BodyFlags,
        body: Result<BitReader<'_>, Malformed>,
        arrived: Time,
    ) {
        let gap = self.received.expected()..sequence;
        if !gap.is_empty() && !flags.payload {
            self.timers.want_ack(arrived);
        }
        self.reorder.record_gap(gap, arrived);
        let Ok(mut body) = body else {
            return self.received.lose_until(sequence + 1);
        };
        self.received.lose_until(sequence);
        self.received.deliver(flags.payload, arrived);
        let bytes = body.remaining() / 8;
        let had_frames = flags.frames && self.receiver.take_frames(&mut body, &mut self.sender);
        if had_frames {
            self.timers.want_ack(arrived);
        }
        if had_frames || flags.payload {
            self.timers.received(bytes, arrived);
        }
    }

    fn record_arrival(&mut self, now: Time) {
        let silence = now.since(self.last_heard);
        if silence >= OUTAGE {
            self.sent.end_outage();
        }
        self.congestion.on_arrival(silence);
        self.last_heard = now;
    }

    fn take_ack(&mut self, end: u64, losses: &Losses, delay: Option<Duration>, now: Time) {
        let newly = end.saturating_sub(self.sent.resolved()) as usize;
        if newly > 0 && self.sent.is_in_outage(now) {
            self.sent.end_outage();
            self.congestion.restart(now);
        }
        for back in (0..newly).rev() {
            let lost = losses.contains(back);
            let status = match lost {
                true => AckStatus::Lost,
                false => AckStatus::Delivered,
            };
            let is_sample = self.sent.is_sample();
            let Some(packet) = self.sent.resolve(status, now) else {
                break;
            };
            self.totals.packets_lost += u64::from(lost);
            if !lost {
                self.received.confirm(packet.contents.ack_end);
            }
            for _ in 0..packet.contents.frames_in_flight {
                self.sender.resolve(status, &mut self.receiver);
            }
            self.congestion.refund(packet.charge);
            if !is_sample {
                continue;
            }
            self.totals.loss += (f32::from(lost) - self.totals.loss) * LOSS_GAIN;
            self.congestion.on_ack(&packet, status, now);
            if let (0, Some(delay)) = (back, delay) {
                let sample = now.since(packet.at).saturating_sub(delay);
                self.round_trip.add(sample);
                self.congestion
                    .on_round_trip(&packet, sample, self.reorder.order(), now);
            }
        }
        if !self.sender.has_in_flight() {
            self.timers.stop_follow_ups();
        }
    }
}

/// Checks the form of a packet's frames, and returns a reader at its payload.
#[inline]
fn skip_frames(mut body: BitReader<'_>, flags: BodyFlags) -> Result<BitReader<'_>, Malformed> {
    if flags.frames {
        messages::skip_frames(&mut body)?;
    }
    if !flags.payload {
        header::expect_end(&body)?;
    }
    Ok(body)
}
