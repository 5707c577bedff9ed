//! Runs HTTP requests with the browser's `fetch`.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use js_sys::{Object, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};

use super::{Failure, MAX_REPLY, Outcome, Request, TIMEOUT};
use crate::platform::browser::{describe, object};

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch)]
    fn fetch(url: &str, options: &Object) -> Result<Promise, JsValue>;

    #[wasm_bindgen(js_namespace = AbortSignal, js_name = timeout)]
    fn abort_after(milliseconds: u32) -> JsValue;

    type Response;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Response) -> u16;
    #[wasm_bindgen(method, js_name = arrayBuffer)]
    fn array_buffer(this: &Response) -> Promise;
}

pub struct Server {
    pub url: String,
}

impl Server {
    pub fn new(url: &str) -> Result<Self, String> {
        super::base_url(url).map(|url| Self { url })
    }

    async fn call(&self, request: Request) -> Result<Outcome, JsValue> {
        let headers = request.headers.iter();
        let headers: Vec<_> = headers.map(|(name, text)| (*name, text.into())).collect();
        let body = Some(request.body).filter(|body| !body.is_empty());
        let options = object(&[
            ("method", request.method.into()),
            ("headers", object(&headers).into()),
            ("body", body.into()),
            ("credentials", "omit".into()),
            ("redirect", "error".into()),
            ("signal", abort_after(TIMEOUT.as_millis() as u32)),
        ]);
        let reply = fetch(&format!("{}{}", self.url, request.path), &options)?;
        let reply: Response = JsFuture::from(reply).await?.unchecked_into();
        let body = Uint8Array::new(&JsFuture::from(reply.array_buffer()).await?);
        if u64::from(body.length()) > MAX_REPLY {
            return Ok(Err(Failure::Unreadable("the reply is too large".into())));
        }
        Ok(super::outcome(reply.status(), body.to_vec()))
    }
}

/// Runs requests. Only the outcome of the latest is kept.
#[derive(Default)]
pub struct HttpWorker {
    pending: Option<Rc<RefCell<Option<Outcome>>>>,
}

impl HttpWorker {
    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    pub fn start(&mut self, server: &Arc<Server>, request: Request) {
        let (server, slot) = (server.clone(), self.pending.insert(Rc::default()).clone());
        spawn_local(async move {
            let outcome = server.call(request).await.unwrap_or_else(|error| {
                Err(match describe(&error) {
                    cause if cause.starts_with("TimeoutError") => Failure::Slow,
                    cause => Failure::Unreachable(cause),
                })
            });
            slot.replace(Some(outcome));
        });
    }

    /// A page cannot wait. Its request goes on by itself.
    pub fn wait(&mut self, _: std::time::Duration) -> Option<Outcome> {
        self.poll()
    }

    pub fn poll(&mut self) -> Option<Outcome> {
        let outcome = self.pending.as_ref()?.take()?;
        self.pending = None;
        Some(outcome)
    }
}
