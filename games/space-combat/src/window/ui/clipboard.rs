//! The system's clipboard.

use macroquad::miniquad::window::clipboard_get;

use super::editor::Clipboard;

#[cfg(target_family = "wasm")]
#[wasm_bindgen::prelude::wasm_bindgen(js_namespace = ["navigator", "clipboard"])]
extern "C" {
    #[wasm_bindgen(js_name = writeText, catch)]
    fn write_text(text: &str) -> Result<wasm_bindgen::JsValue, wasm_bindgen::JsValue>;
}

#[cfg(target_family = "wasm")]
#[wasm_bindgen::prelude::wasm_bindgen(js_namespace = page)]
extern "C" {
    /// The address of this page that joins the game with this invite.
    #[wasm_bindgen(js_name = linkTo)]
    pub fn link_to(invite: &str) -> String;
}

pub fn copy(text: &str) {
    // In a browser miniquad hands its text over only at the next Ctrl+C.
    #[cfg(target_family = "wasm")]
    drop(write_text(text));
    macroquad::miniquad::window::clipboard_set(text);
}

pub struct SystemClipboard;

impl Clipboard for SystemClipboard {
    fn get(&mut self) -> Option<String> {
        clipboard_get()
    }

    fn set(&mut self, text: &str) {
        copy(text);
    }
}
