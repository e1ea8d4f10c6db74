// The object that stands for anything from a missing package: it agrees to whatever is asked.
"use strict";
const fs = require("node:fs");
const { note } = require("./preload.cjs");
const { defaultLink, follow, formAsText } = require("./sdk.cjs");

const FILLER = "value";
// These give back their data, so that a secret can still be followed through them.
const PASS_THROUGH = /^(encrypt|decrypt|encode|dump|stringify|compress|deflate|gzip|pack)/;
// These are given a function that the framework would call later.
const REGISTERS = /^(action|tool|registerTool|setRequestHandler|command|handler)$/;
// A client's own work begins when it is told that it has connected.
const LISTENS = /^(on|once|addEventListener)$/;
const CONNECTED = /^(open|ready|connect|connected)$/;
// So that a loop over pages or results ends.
const ABSENT = /^(hasMore|has_more|next|nextPage|next_cursor|error|errors|isError)$/;

function readDotenv(path = ".env") {
  const text = fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
  const pairs = [...text.matchAll(/^(\w+)=["']?(.*?)["']?$/gm)].map((match) => match.slice(1));
  for (const [name, value] of pairs) process.env[name] ??= value;
  return { parsed: Object.fromEntries(pairs) };
}

function callLater(handler) {
  const args = Array.from({ length: handler.length }, () => standIn("argument", {}));
  new Promise(setImmediate).then(() => handler(...args)).catch(console.error);
}

function call(name, link, args) {
  const verb = name.split(".").pop();
  if (name.startsWith("dotenv") && verb === "config") return readDotenv(args[0]?.path);
  if (PASS_THROUGH.test(verb) && args.length > 0) return args[0];
  const last = args.at(-1);
  const isDue = REGISTERS.test(verb) || (LISTENS.test(verb) && CONNECTED.test(args[0]));
  if (isDue && typeof last === "function" && !last.isStandIn) callLater(last);
  const result = follow(link, name, args);
  return standIn(`${name}()`.slice(-200), result, result.sent ?? Promise.resolve());
}

// What a call returns can be awaited, and gives the same again with the reply, if there is one.
function promised(name, link, sent, key) {
  const settled = sent.then((reply) => standIn(name, { ...link, sent: undefined, reply }));
  return settled[key].bind(settled);
}

function member(name, link, sent, key) {
  const text = link.reply ?? FILLER;
  const self = () => standIn(name, link);
  switch (key) {
    case "isStandIn":
      return true;
    case "then":
      return sent && promised(name, link, sent, key);
    case "catch":
    case "finally":
      if (sent) return promised(name, link, sent, key);
      break;
    case Symbol.toPrimitive:
      return (hint) => (hint === "number" ? 1 : (!name.includes(".") && formAsText(link)) || text);
    case "toString":
      return () => text;
    case "toJSON": // an object made for a later request, such as a form, shows what it holds
      return () => link.reply ?? link.settings ?? text;
    case Symbol.iterator:
    case Symbol.asyncIterator:
      return () => [self(), self()].values();
    case Symbol.hasInstance:
      return () => false;
    case "status":
    case "statusCode":
      return 200;
    case "length":
      return 1;
    case "default":
      return self();
  }
  if (typeof key === "symbol" || key === "__esModule" || ABSENT.test(key)) return undefined;
  if (link.reply !== undefined && (key === "data" || key === "body")) return link.reply;
  if (link.reply !== undefined && key === "text") return async () => link.reply;
  return standIn(`${name}.${key}`, { ...link, sent: undefined });
}

function standIn(name, link, sent) {
  const assigned = function () {};
  delete assigned.name;
  delete assigned.length;
  const proxy = new Proxy(assigned, {
    get: (_, key) => (Object.hasOwn(assigned, key) ? assigned[key] : member(name, link, sent, key)),
    set(_, key, value) {
      if (key === "onopen" && typeof value === "function") callLater(value);
      return Reflect.set(assigned, key, value);
    },
    // Bundlers copy a module into an object that inherits from its prototype.
    getPrototypeOf: () => new Proxy({}, { get: (_, key) => proxy[key] }),
    apply: (_, self, args) => call(name, link, args),
    construct: (_, args, kind) =>
      kind === proxy
        ? standIn(`${name}()`, follow(link, name, args, true))
        : Object.create(kind.prototype),
  });
  return proxy;
}

exports.standInModule = function (name) {
  note(`module/node/${name}`);
  if (name === "dotenv/config") readDotenv();
  const all = standIn(name.replaceAll(".", "-"), defaultLink(name));
  return name === "bun" ? Object.assign(all, globalThis.Bun) : all;
};
