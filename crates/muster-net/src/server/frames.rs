//! Hands rooms whose frames are due to the pool, and takes them back.

use std::mem;
use std::path::Path;
use std::time::Duration;

use super::room::{End, Order, Report, Runner};
use super::slot::{RoomId, State};
use super::{Room, Server, lock};
use crate::transport::{Date, Time};

/// An empty room runs on for this long, so that its game and its listing catch up with the last leaver.
const SLEEP_AFTER: Duration = Duration::from_millis(1200);

pub(super) struct Job<R> {
    pub id: RoomId,
    pub runner: Box<Runner<R>>,
}

impl<R: Room> Server<R> {
    /// Takes a room out of its slot for a frame, unless it is out already or has ended.
    pub(super) fn check_out(&mut self, id: RoomId, (now, date): (Time, Date)) -> Option<Job<R>> {
        let slot = &mut self.rooms[id];
        let mut runner = match mem::replace(&mut slot.state, State::Running(now)) {
            State::Ready(runner) => runner,
            other => {
                slot.state = other;
                return None;
            }
        };
        runner.now = slot.clock.start(now);
        runner.orders.append(&mut slot.orders);
        lock(&slot.channel).clock = (runner.now, date);
        self.running.push(id);
        Some(Job { id, runner })
    }

    pub(super) fn start_due_frames(&mut self, now: Time) {
        let (mut jobs, date) = (mem::take(&mut self.jobs), self.transport.date());
        while let Some(id) = self.rooms.pop_due(now) {
            if self.held != Some(id) {
                jobs.extend(self.check_out(id, (now, date)));
            }
        }
        self.pool.start(&mut jobs);
        self.jobs = jobs;
    }

    /// Sends what the rooms have made, also those that are still in their frames.
    pub(super) fn finish_frames(&mut self, now: Time) {
        let mut jobs = mem::take(&mut self.jobs);
        self.pool.take_done(&mut jobs);
        for job in jobs.drain(..) {
            if let Some((id, end)) = self.check_in(job, now) {
                self.end_room(id, end, now);
            }
        }
        self.jobs = jobs;
        (self.running).retain(|&id| {
            self.rooms
                .get(id)
                .is_some_and(|it| matches!(it.state, State::Running(_)))
        });
        for &id in &self.running {
            self.router
                .send_from(id, &mut self.rooms, &mut *self.transport);
        }
    }

    /// Puts a room back after a frame, or says why it has ended.
    pub(super) fn check_in(
        &mut self,
        Job { id, mut runner }: Job<R>,
        now: Time,
    ) -> Option<(RoomId, End)> {
        if self.rooms.get(id).is_none() {
            // It was given up on while it was stuck.
            self.rooms.release(id);
            return None;
        }
        self.metrics
            .frame_seconds
            .observe(runner.took.as_secs_f64());
        if !matches!(runner.end, Some(End::Panicked(_))) {
            self.router
                .send_from(id, &mut self.rooms, &mut *self.transport);
        }
        if let Some(path) = runner.new_autosave.take() {
            if let Some(cause) = self.autosave_conflict(&path) {
                runner.end_with(End::NotOpened(cause));
                return runner.end.map(|end| (id, end));
            }
            self.rooms[id].autosave = Some(path);
        }
        if let Some(report) = runner.new_report.take() {
            self.take_report(id, report);
        }
        if let Some(end) = runner.end.take() {
            return Some((id, end));
        }
        let slot = &mut self.rooms[id];
        let mut channel = lock(&slot.channel);
        let (signer, listing) = (channel.signer.take(), channel.new_listing.take());
        let has_mail = channel.inbound.memory() > 0;
        drop(channel);
        signer.inspect(|it| slot.listing.set_signer(it));
        listing.into_iter().for_each(|it| slot.listing.set(it));
        if mem::take(&mut slot.is_stuck) {
            tracing::warn!(room = slot.name.as_str(), took = ?runner.took, "a room's frame has ended at last");
            slot.listing.show(true);
        }
        if !slot.connections.is_empty() {
            slot.visited = now;
        }
        slot.empty_since = slot.is_empty().then(|| slot.empty_since.unwrap_or(now));
        let is_idle = slot
            .empty_since
            .is_some_and(|it| now.since(it.max(slot.touched)) >= SLEEP_AFTER)
            && slot.closing_since.is_none()
            && !has_mail
            && slot.report.as_ref().is_some_and(|it| !it.runs_when_empty);
        if is_idle && mem::take(&mut slot.is_unsaved) {
            slot.orders.push(Order::Save);
        }
        let due = if slot.orders.is_empty() {
            slot.clock.to_server(runner.deadline)
        } else {
            now
        };
        slot.state = State::Ready(runner);
        if is_idle && slot.orders.is_empty() {
            slot.clock.stop(now);
            slot.due = None;
        } else {
            self.rooms.wake(id, due);
        }
        None
    }

    /// Says so if a room that is opening would overwrite the saves of another.
    fn autosave_conflict(&self, path: &Path) -> Option<String> {
        let mut rooms = self.rooms.iter().map(|it| it.1);
        let other = rooms.find(|it| it.autosave.as_deref() == Some(path))?;
        Some(format!(
            "the room {} autosaves to {} already; put each room's name in its path",
            other.name,
            path.display()
        ))
    }

    fn take_report(&mut self, id: RoomId, report: Report) {
        let slot = &mut self.rooms[id];
        let (joins, refusals) = slot
            .report
            .as_ref()
            .map_or((0, 0), |it| (it.joins, it.refusals));
        self.metrics
            .joins
            .inc_by(report.joins.saturating_sub(joins));
        self.metrics
            .refusals
            .inc_by(report.refusals.saturating_sub(refusals));
        slot.was_used |= report.players > 0;
        slot.promises.forget_kept(&report);
        if slot.report.replace(report).is_none() {
            self.reconsider_arrivals();
        }
    }
}
