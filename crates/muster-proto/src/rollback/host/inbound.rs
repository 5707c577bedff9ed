//! Reads what one guest has sent: its players' input, and its reports.

use super::Host;
use super::feed::{Feed, Transfer};
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::link::Arrival;
use crate::rollback::input::TickInput;
use crate::rollback::message::{Message, Onset, Report};
use crate::rollback::rows::write_rows;
use crate::rollback::simulation::rules_of;
use crate::schema::from_bytes;
use crate::session::event::Event;
use crate::session::links::{PayloadReader, SyncLink};
use crate::session::sync::ViewState;
use crate::world::desync::{Desync, Difference};
use crate::world::effect_notices::push_bounded;

pub(super) struct FromGuest<'a> {
    pub host: &'a mut Host,
    pub feed: &'a mut Feed,
}

impl PayloadReader for FromGuest<'_> {
    fn read_payload(
        &mut self,
        _: Arrival,
        bits: &mut BitReader<'_>,
        _: Time,
    ) -> Result<(), Malformed> {
        let Host {
            simulation,
            timeline,
            gates,
            clock,
            ..
        } = &mut *self.host;
        let ((input, limits), due) = (rules_of(simulation.registry()), clock.due());
        // No honest guest gets further ahead than this.
        let most = limits.max_depth + 2 * limits.most_delay + simulation.registry().tick_rate();
        let may_play = self.feed.view() != ViewState::Suspended;
        for (player, receiver) in &mut self.feed.players {
            let take = |tick, given: &TickInput| {
                if let Some(gate) = gates
                    .get_mut(player)
                    .filter(|_| may_play && tick <= due + most.into())
                    && let Some(queue) = timeline.queues.get_mut(&gate.queue)
                {
                    gate.is_awaited |= tick + limits.max_depth.into() > due || tick >= queue.end();
                    gate.receive(input, queue, tick, given);
                }
            };
            if bits.bit() {
                receiver.read(input, bits, take)?;
            }
        }
        bits.check()
    }

    fn read_messages(&mut self, link: &mut SyncLink) {
        let (simulation, feed) = (&self.host.simulation, &mut *self.feed);
        let confirmed = simulation.confirmed_tick();
        while let Some(bytes) = link.next_message() {
            match from_bytes(&bytes) {
                Ok(Report::Mismatch(tick)) if feed.is_in_step() => {
                    let suspects = Onset::BOTH.map(|it| it.tick(tick));
                    for tick in suspects {
                        let rows = (simulation.copy_at(tick))
                            .map(|it| write_rows(simulation.registry(), &it, None));
                        let evidence = Message::Evidence(rows.unwrap_or_default());
                        feed.push(Transfer::Evidence, confirmed, &evidence.write(tick));
                    }
                    let game_tick =
                        |it: TickNumber| simulation.latest().game_tick(it.min(confirmed));
                    feed.suspects = Some(suspects.map(game_tick));
                    feed.start_over(confirmed);
                }
                Ok(Report::Cause(onset, cause)) => {
                    if let Some((suspects, (player, _))) =
                        feed.suspects.take().zip(feed.players.first())
                    {
                        let desync = Desync {
                            player: *player,
                            tick: suspects[onset as usize],
                            cause: cause.map(Difference::cleaned),
                        };
                        tracing::warn!("{desync}");
                        push_bounded(&mut self.host.events, Event::Desync(desync.into()));
                    }
                }
                Ok(Report::Mismatch(_) | Report::Lapsed) => feed.start_over(confirmed),
                Err(error) => tracing::debug!("dropped a report: {error}"),
            }
        }
    }
}
