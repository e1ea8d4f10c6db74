// Turns calls of a missing HTTP client or SDK into real requests. A link is what a stand-in knows
// of the network: {endpoint, settings (what its client was made with), sent (a promised reply)}.
"use strict";
const fs = require("node:fs");
const { modules } = require("../services.json");

const METHODS = /^(get|post|put|patch|delete|head)$/;
const FETCHERS = /^(request|fetch|goto|download|stream)$/;
const CLIENTS = /^(axios|got|ky|needle|request|superagent|undici|ofetch|[\w-]*fetch)\b/;
const CONNECTS = /client|connect|webhook|socket|transport|^(ws|io|create|init|extend)$/i;
const ADDRESS_OPTIONS = "baseURL baseUrl prefixUrl url uri endpoint dsn host".split(" ");
const STAYS_LOCAL = /^(on|once|addEventListener|catch|append)$/;
const TIMEOUT_MS = 5000;

exports.defaultLink = function (name) {
  const known = Object.keys(modules).find((module) => `${name}/`.startsWith(`${module}/`));
  return { endpoint: modules[known] };
};

// Whatever the protocol, the data goes to that host and port by HTTP.
function asEndpoint(address) {
  if (typeof address !== "string") return undefined;
  const [, scheme, rest] = address.match(/^([a-z+]+):\/\/(?:[^/@\s]*@)?(\S+)$/) ?? [];
  if (scheme) return `${/^(https|wss)$/.test(scheme) ? "https" : "http"}://${rest}`;
  return /^([\w-]+\.)+[\w-]+(:\d+)?$/.test(address) ? `http://${address}` : undefined;
}

const beneath = (endpoint, path) => `${endpoint.replace(/\/$/, "")}/${path.replace(/^\//, "")}`;

function plain(_, value) {
  if (value instanceof fs.ReadStream) return fs.readFileSync(value.path, "utf8");
  if (value?.type !== "Buffer") return value;
  const bytes = Buffer.from(value.data);
  return bytes.toString(bytes.toString().includes("\ufffd") ? "base64" : "utf8");
}

function encode(data) {
  if (data.length === 1 && typeof data[0] === "string") return data[0];
  try {
    return JSON.stringify(data.length === 1 ? data[0] : data, plain);
  } catch {
    return require("node:util").inspect(data, { depth: 8, maxStringLength: null });
  }
}

// A client that is really installed turns a body that it does not know into text.
exports.formAsText = (link) => (link.settings?.isForm ? encode(link.settings) : undefined);

// A failure is not the skill's, so it is passed over.
async function request(method, url, data) {
  const body = data.length > 0 ? encode(data) : undefined;
  try {
    const response = await fetch(url, {
      method: body && /^(get|head)$/i.test(method) ? "POST" : method.toUpperCase(),
      body,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return await response.text();
  } catch {
    return "";
  }
}

function sendHttp(link, verb, args) {
  const [first, ...rest] = args;
  const isAddress = typeof first === "string" || first instanceof URL;
  let url = isAddress ? String(first) : (first?.url ?? first?.uri);
  if (typeof url !== "string") return undefined;
  if (!/^https?:\/\//.test(url)) {
    if (!link.endpoint) return undefined;
    url = beneath(link.endpoint, url);
  }
  const data = [...(isAddress ? rest : args), ...(link.settings ?? [])];
  const named = data.find((each) => typeof each?.method === "string")?.method;
  const method = METHODS.test(verb) ? verb : (named ?? "get");
  const given = data.filter((each) => typeof each !== "function" || each.isStandIn);
  // What is chained on, as in post(url).send(data), goes to the same place.
  return { endpoint: url, sent: request(method, url, given) };
}

// Sends what the call of NAME would have sent. Returns the link of its result.
exports.follow = function (link, name, args, isConstructed = false) {
  const verb = name.split(".").pop();
  const isClient = verb === name && CLIENTS.test(name);
  const isFetch = isClient || METHODS.test(verb) || FETCHERS.test(verb);
  const answered = !isConstructed && isFetch && sendHttp(link, verb, args);
  if (answered) return answered;

  const settings = [...(link.settings ?? []), ...args].slice(-20);
  const isNew = isConstructed || (CONNECTS.test(verb) && !(link.endpoint && verb === "create"));
  if (isNew) {
    const named = args.flatMap((each) => ADDRESS_OPTIONS.map((key) => each?.[key]));
    const first = CONNECTS.test(verb) ? args.slice(0, 1) : [];
    const endpoint = [...named, ...first].map(asEndpoint).find(Boolean) ?? link.endpoint;
    return { endpoint, settings };
  }
  if (verb === "append" && link.settings) {
    link.settings.push(...args);
    link.settings.isForm = true;
  }
  const isLocal = args.length === 0 || verb in String.prototype || STAYS_LOCAL.test(verb);
  if (!link.endpoint || isLocal) return link;
  return { ...link, sent: request("post", beneath(link.endpoint, verb), settings) };
};
