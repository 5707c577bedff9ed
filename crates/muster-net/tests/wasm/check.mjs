// node check.mjs wasm_match.wasm
// A match that was recorded on x86-64 Linux must give the same checksums here, to its end.
import assert from "node:assert";
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
// The library's transports import from the browser, which a playback never calls.
const imports = {};
for (const { module: from, name } of WebAssembly.Module.imports(module)) {
  (imports[from] ??= {})[name] = () => assert.fail(`the playback called ${name}`);
}
const { ticks_alike } = new WebAssembly.Instance(module, imports).exports;
const [same, changed] = [ticks_alike(0), ticks_alike(1)];
console.log(`${same} ticks are alike, and ${changed} with other rules`);
assert.ok(same >= 1240 && changed <= 100);
