//! Puts a recording's summary into words and tables, for both the terminal and the page.

use std::cmp::Reverse;
use std::time::Duration;

use muster_proto::__private::storage::{
    LinkHistory, RecordingSummary, TimelineEvent, Waste, WasteKind,
};

use super::labels;

/// Cells of text. The first column is names, and the rest are figures.
pub struct Table {
    pub headings: &'static [&'static str],
    pub rows: Vec<Row>,
}

pub struct Row {
    /// Whether it breaks down the row above, and is indented under it.
    pub is_part: bool,
    pub cells: Vec<String>,
}

pub fn clock(time: Duration) -> String {
    let (minutes, tenths) = (time.as_secs() / 60, time.as_millis() / 100 % 600);
    format!("{minutes}:{:02}.{}", tenths / 10, tenths % 10)
}

/// A number with commas between its thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn headline(summary: &RecordingSummary) -> String {
    let ticks = summary
        .range
        .map(|(first, last)| format!(" ({first} to {last})"));
    let ending = if summary.complete { "" } else { ", cut short" };
    format!(
        "{}: {} ticks{} at {} a second, {} long{ending}",
        summary.game,
        count(summary.ticks),
        ticks.unwrap_or_default(),
        summary.tick_rate,
        clock(summary.duration),
    )
}

pub fn players(summary: &RecordingSummary) -> Table {
    let rows = summary.players.iter().map(|player| {
        let side = match (player.spectator, player.team) {
            (true, _) => "spectator".into(),
            (false, team) => team.map_or("-".into(), |team| team.0.to_string()),
        };
        let left = player.left.map_or("-".into(), clock);
        whole(vec![
            player.name.clone(),
            player.id.to_string(),
            side,
            clock(player.joined),
            left,
        ])
    });
    Table {
        headings: &["Player", "Id", "Team", "Joined", "Left"],
        rows: rows.collect(),
    }
}

fn whole(cells: Vec<String>) -> Row {
    Row {
        is_part: false,
        cells,
    }
}

/// The component types that were sent, the costliest first.
pub fn components(summary: &RecordingSummary) -> Vec<(&str, u64)> {
    let components = summary.bytes.components.iter();
    let mut totals: Vec<_> = components
        .map(|(name, fields)| (name.as_str(), fields.values().sum()))
        .collect();
    totals.sort_by_key(|&(_, bytes)| Reverse(bytes));
    totals
}

pub fn bytes(summary: &RecordingSummary) -> Table {
    let (sent, total) = (&summary.bytes, summary.bytes.total());
    let row = |name: &str, bytes: u64, is_part| {
        let share = 100.0 * bytes as f64 / total.max(1) as f64;
        let cells = vec![name.to_owned(), count(bytes), format!("{share:.1}%")];
        Row { is_part, cells }
    };
    let mut rows = Vec::new();
    for (name, bytes) in components(summary) {
        rows.push(row(name, bytes, false));
        let fields = labels::fields(&sent.components[name]);
        for (label, bytes) in fields.iter().filter(|_| fields.len() > 1) {
            rows.push(row(label, *bytes, true));
        }
    }
    for (name, used) in &sent.messages {
        let times = (used.count > 0).then(|| format!(" ({})", count(used.count)));
        let name = format!("Message {name}{}", times.unwrap_or_default());
        rows.push(row(&name, used.bytes, false));
    }
    let framing = match summary.is_rollback {
        true => "Input, checksums and snapshots",
        false => "Entity ids and flags",
    };
    rows.push(row(framing, sent.framing, false));
    rows.push(row("Roster and session", sent.session, false));
    rows.push(row("Link headers and acks", sent.headers, false));
    rows.push(row("Total", total, false));
    Table {
        headings: &["Sent by the host", "Bytes", "Share"],
        rows: if total == 0 && sent.messages.is_empty() {
            Vec::new()
        } else {
            rows
        },
    }
}

pub fn link_name(link: &LinkHistory) -> String {
    match link.players.is_empty() {
        true => "(the host)".into(),
        false => link.players.join(" + "),
    }
}

/// The median round trip, and the share of packets that were lost.
pub fn link_health(link: &LinkHistory) -> (Duration, f64) {
    let mut trips: Vec<_> = link.points.iter().map(|point| point.round_trip).collect();
    trips.sort_unstable();
    let sent: f64 = link.points.iter().map(|it| it.packets_sent as f64).sum();
    let lost: f64 = link.points.iter().map(|it| it.packets_lost as f64).sum();
    let median = trips.get(trips.len() / 2).copied().unwrap_or_default();
    (median, (lost / sent.max(1.0)).min(1.0))
}

pub fn links(summary: &RecordingSummary) -> Table {
    let rows = summary.links.iter().map(|link| {
        let (round_trip, loss) = link_health(link);
        whole(vec![
            link_name(link),
            count(link.bytes_sent),
            count(link.heir_bytes),
            count(link.bytes_received),
            format!("{} ms", round_trip.as_millis()),
            format!("{:.1}%", loss * 100.0),
            count(link.late_inputs),
        ])
    });
    Table {
        headings: &[
            "Link to",
            "Bytes sent",
            "As heir",
            "Received",
            "Round trip",
            "Loss",
            "Late input",
        ],
        rows: rows.collect(),
    }
}

/// A name for scripts, and a sentence.
pub fn describe_event(what: &TimelineEvent) -> (&'static str, String) {
    match what {
        TimelineEvent::Joined(name) => ("joined", format!("{name} joined")),
        TimelineEvent::Left(name) => ("left", format!("{name} left")),
        TimelineEvent::Away(name) => ("away", format!("{name} is away")),
        TimelineEvent::Back(name) => ("back", format!("{name} is back")),
        TimelineEvent::HostChanged(name) => ("host_changed", format!("{name} is now the host")),
        TimelineEvent::Phase(phase) => ("phase", format!("Phase: {phase}")),
        TimelineEvent::Paused(time) => {
            ("paused", format!("Paused for {:.1} s", time.as_secs_f64()))
        }
        TimelineEvent::HostAway => ("host_away", "The host is silent".into()),
        TimelineEvent::HostBack => ("host_back", "A host is heard again".into()),
    }
}

/// A name for scripts, and a sentence that gives the problem and its fix.
pub fn advice(waste: &Waste) -> (&'static str, String) {
    let cost = waste
        .bytes
        .map(|bytes| format!(" ({} bytes)", count(bytes)));
    let (cost, times) = (cost.unwrap_or_default(), count(waste.count));
    match waste.kind {
        WasteKind::LosslessFloat => (
            "lossless_float",
            format!(
                "is a lossless float that changes tick after tick{cost}: give it a range and a step"
            ),
        ),
        WasteKind::Counter => (
            "counter",
            format!(
                "moves by the same step every tick{cost}: store the tick at which it starts or ends"
            ),
        ),
        WasteKind::BusyCollection => (
            "busy_collection",
            format!(
                "has strings or collections that change tick after tick{cost}: motion costs less in a field or an entity of its own"
            ),
        ),
        WasteKind::Clamped => (
            "clamped",
            format!("hit its clamp {times} times: widen its range, or fix the value"),
        ),
    }
}
