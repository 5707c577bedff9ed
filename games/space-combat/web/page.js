// Starts the game, and is its `page` object: see src/web.rs.
// `importObject`, `wasm_exports` and `wasm_memory` belong to miniquad's gl.js.

import load from "./space-combat.js";
import settings from "./settings.js";

const query = new URLSearchParams(location.search);
const notice = document.getElementById("notice");

function say(text) {
  notice.textContent = text;
  notice.hidden = false;
}

// A browser may refuse storage. The player is then a new one after a reload.
function stored(storage, key, value) {
  try {
    if (value !== undefined) window[storage].setItem(`space-combat.${key}`, value);
    return window[storage].getItem(`space-combat.${key}`);
  } catch {
    return value;
  }
}

globalThis.page = {
  directory: () => query.get("directory") ?? settings.directory ?? location.origin,
  relay: () => query.get("relay") ?? settings.relay,
  invitation: () => new URLSearchParams(location.hash.slice(1)).get("join") ?? query.get("join"),
  name: () => query.get("name") ?? stored("localStorage", "name"),
  rememberName: (name) => void stored("localStorage", "name", name),

  // Each tab is its own player, and the same one after a reload.
  secret() {
    const fresh = () => crypto.getRandomValues(new Uint8Array(32)).join();
    const text = stored("sessionStorage", "secret") ?? stored("sessionStorage", "secret", fresh());
    return Uint8Array.from(text.split(","));
  },

  // The invite is in the fragment, which the browser sends to no server.
  linkTo(invite) {
    const link = new URL(location);
    for (const own of ["name", "join"]) link.searchParams.delete(own);
    link.hash = `join=${invite}`;
    return link.href;
  },

  isHidden: () => document.hidden,
  frame: () => wasm_exports.frame(),
  report: (json) => dispatchEvent(new CustomEvent("space-combat", { detail: JSON.parse(json) })),
  fail: (cause) => say(`Space Combat has stopped: ${cause}`),
};

addEventListener("hashchange", () => location.reload());

if (!globalThis.WebTransport && !page.relay()) {
  say("Space Combat needs a browser with WebTransport, and a page on https:// or localhost.");
} else {
  try {
    wasm_exports = await load();
    wasm_memory = wasm_exports.memory;
    notice.hidden = true;
    wasm_exports.main();
  } catch (error) {
    page.fail(error);
  }
}
