//! What every web page has: randomness, plain objects and errors.
//!
//! The browser's interfaces are declared where they are used. `web-sys` keeps WebTransport behind
//! a compiler flag, which every game would then have to set.

use js_sys::{Object, Reflect};
use wasm_bindgen::prelude::*;

/// The most that `getRandomValues` gives at once.
const MAX_RANDOM: usize = 65_536;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    fn get_random_values(bytes: &mut [u8]);

    #[wasm_bindgen(js_name = String)]
    fn to_text(value: &JsValue) -> String;
}

pub fn random(bytes: &mut [u8]) {
    bytes.chunks_mut(MAX_RANDOM).for_each(get_random_values);
}

pub fn object(fields: &[(&str, JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in fields {
        // Setting a field of a new, plain object cannot fail.
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}

/// An exception's name and message.
pub fn describe(error: &JsValue) -> String {
    to_text(error)
}
