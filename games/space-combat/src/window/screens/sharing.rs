//! What a friend needs in order to join: the join code, the address and the invite.

use macroquad::prelude::*;

use muster::Invite;

use super::visit::Seat;
use crate::window::ui::theme::*;
use crate::window::ui::{Emphasis, Ui, copy};

pub const HEIGHT: f32 = 52.0;

/// Draws all three in a row. Pressing one copies it.
pub fn frame(ui: &mut Ui, row: Rect, seat: &mut Seat) {
    let session = seat.game.session();
    let code = Rect { w: 150.0, ..row };
    let invite = Rect {
        x: row.right() - 130.0,
        w: 130.0,
        ..row
    };
    let address = Rect {
        x: code.right() + 6.0,
        w: invite.x - code.right() - 12.0,
        ..row
    };
    let shown = [
        (
            code,
            "join code",
            session.join_code().map(|it| it.to_string()),
        ),
        (
            address,
            "address",
            session.address().map(|it| it.to_string()),
        ),
    ];
    let mut chosen = None;
    for (area, what, text) in shown {
        let Some(text) = text else { continue };
        ui.plate(area, 0.6);
        let pressed = ui.card(area, false);
        ui.text(&what.to_uppercase(), area.point() + vec2(12.0, 15.0), LABEL);
        // An IPv6 address is long, and of no use if it is cut short.
        let room = area.w - 24.0;
        let size = (BODY.size * room / ui.width_of(&text, BODY))
            .floor()
            .clamp(10.0, BODY.size);
        let style = Style { size, ..BODY };
        ui.text(
            &ui.fit(&text, style, room + 10.0),
            area.point() + vec2(12.0, 35.0),
            style,
        );
        chosen = chosen.or(pressed.then_some((what, text)));
    }
    if let Some(code) = session.invite()
        && ui.button(invite, "Copy invite", Emphasis::Plain)
    {
        chosen = Some(invitation(&code));
    }
    if let Some((what, text)) = chosen {
        copy(&text);
        seat.messages
            .add(format!("The {what} is on your clipboard"), ACCENT);
    }
}

/// What a friend is sent, and what to call it. From a page it is a link to that page.
fn invitation(invite: &Invite) -> (&'static str, String) {
    #[cfg(target_family = "wasm")]
    return ("link", crate::window::ui::link_to(&invite.to_string()));
    #[cfg(not(target_family = "wasm"))]
    ("invite code", invite.to_string())
}
