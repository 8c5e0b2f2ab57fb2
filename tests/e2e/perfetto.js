// Runs Perfetto's WebAssembly trace processor as its web page would: requests come from standard
// input, and replies go to standard output. The argument is the folder that holds it.
const fs = require("fs");
process.chdir(process.argv[2]);

globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(_, name) {
    this.response = fs.readFileSync(name);
  }
  send() {}
};

// The bundle gives no sign of being ready, but for this call.
const bundle = fs
  .readFileSync("engine_bundle.js", "utf8")
  .replace("const wasmBridge =", "const wasmBridge = globalThis.bridge =");
require("vm").runInThisContext(bundle);

bridge.whenInitialized.then(() => {
  bridge.initialize({ postMessage: (reply) => process.stdout.write(reply) });
  bridge.onMessage({ data: new Uint8Array(fs.readFileSync(0)) });
});
