//! Bindings to the browser's clock, randomness, plain objects and errors.
//!
//! Other browser interfaces are declared where they are used. `web-sys` keeps WebTransport behind a
//! compiler flag, which every game would then have to set.

use js_sys::{Object, Reflect};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    pub fn get_random_values(bytes: &mut [u8]);

    /// In milliseconds.
    #[cfg(any(feature = "iroh", feature = "webtransport"))]
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    pub fn performance_now() -> f64;

    /// An exception's name and message.
    #[wasm_bindgen(js_name = String)]
    pub fn describe(error: &JsValue) -> String;
}

pub fn object(fields: &[(&str, JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in fields {
        // Setting a field of a new, plain object cannot fail.
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}
