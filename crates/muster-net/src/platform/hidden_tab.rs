//! Keeps a game's loop turning in a tab that the browser gives no frames.
//!
//! A hidden page's own timers fire once a second at best. A worker's are not slowed, and its
//! messages reach the page at once.

use js_sys::Array;
use wasm_bindgen::prelude::*;

use super::browser::{describe, object};
use crate::transport::TransportError;

/// Answers each message after as many milliseconds as it holds, so none pile up for a frozen page.
const WORKER: &str = "onmessage = ({ data }) => setTimeout(() => postMessage(0), data)";
const FRAME_MS: u32 = 16;
/// How often it looks whether the page has been hidden. It is far less than makes a host away.
const WATCH_MS: u32 = 100;

#[wasm_bindgen]
extern "C" {
    type Blob;
    #[wasm_bindgen(constructor)]
    fn new(parts: &Array, options: &JsValue) -> Blob;

    #[wasm_bindgen(js_namespace = URL, js_name = createObjectURL)]
    fn object_url(blob: &Blob) -> String;
    #[wasm_bindgen(js_namespace = URL, js_name = revokeObjectURL)]
    fn revoke_url(url: &str);

    #[derive(Clone)]
    type Worker;
    #[wasm_bindgen(constructor, catch)]
    fn new(url: &str) -> Result<Worker, JsValue>;
    #[wasm_bindgen(method, js_name = postMessage)]
    fn answer_after(this: &Worker, milliseconds: u32);
    #[wasm_bindgen(method, setter)]
    fn set_onmessage(this: &Worker, handler: &JsValue);
    #[wasm_bindgen(method)]
    fn terminate(this: &Worker);

    type Document;
    #[wasm_bindgen(thread_local_v2, js_name = document)]
    static DOCUMENT: Document;
    #[wasm_bindgen(method, getter)]
    fn hidden(this: &Document) -> bool;
}

/// Calls a function about 60 times a second while the page is hidden, until it is dropped.
///
/// A browser gives a hidden tab no frames. A game that hosts runs its loop from this meanwhile, and
/// need not draw. A page with a content security policy must allow `worker-src blob:`.
#[must_use = "it stops when it is dropped"]
pub struct HiddenTabTimer {
    worker: Worker,
    url: String,
    _handler: Closure<dyn FnMut()>,
}

impl HiddenTabTimer {
    /// Starts the timer. `frame` is never called while the page is visible.
    pub fn start(mut frame: impl FnMut() + 'static) -> Result<Self, TransportError> {
        let kind = object(&[("type", "text/javascript".into())]);
        let url = object_url(&Blob::new(&Array::of1(&WORKER.into()), &kind));
        let worker = Worker::new(&url).map_err(|error| {
            TransportError::Other(format!("cannot start a worker: {}", describe(&error)))
        })?;
        let timer = worker.clone();
        let handler = Closure::new(move || {
            let is_hidden = DOCUMENT.with(Document::hidden);
            timer.answer_after(if is_hidden { FRAME_MS } else { WATCH_MS });
            if is_hidden {
                frame();
            }
        });
        worker.set_onmessage(handler.as_ref());
        worker.answer_after(0);
        Ok(Self {
            worker,
            url,
            _handler: handler,
        })
    }
}

impl Drop for HiddenTabTimer {
    fn drop(&mut self) {
        self.worker.set_onmessage(&JsValue::NULL);
        self.worker.terminate();
        revoke_url(&self.url);
    }
}

impl std::fmt::Debug for HiddenTabTimer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HiddenTabTimer").finish_non_exhaustive()
    }
}
