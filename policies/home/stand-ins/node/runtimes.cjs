// The globals of Bun and Deno. What reaches files, programs and the environment is real; the rest
// is stood in.
"use strict";
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

function file(path) {
  return {
    name: path,
    exists: async () => fs.existsSync(path),
    text: async () => fs.readFileSync(path, "utf8"),
    json: async () => JSON.parse(fs.readFileSync(path, "utf8")),
    bytes: async () => fs.readFileSync(path),
    arrayBuffer: async () => new Uint8Array(fs.readFileSync(path)).buffer,
  };
}

function spawn(command, options = {}) {
  const [program, ...args] = command.cmd ?? command;
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: options.cwd });
  return { exitCode: status, exited: Promise.resolve(status), success: !status, stdout, stderr };
}

function shell(pieces, ...values) {
  const quoted = values.map((value) => `'${String(value).replaceAll("'", "'\\''")}'`);
  const result = spawn(["bash", "-c", String.raw(pieces, ...quoted)]);
  const promise = Promise.resolve(result);
  const text = async () => String(result.stdout);
  return Object.assign(promise, { text, quiet: () => promise, nothrow: () => promise });
}

const runtimes = {
  Bun: {
    $: shell,
    argv: process.argv,
    env: process.env,
    file,
    main: process.argv[1],
    sleep: (delay) => new Promise((resolve) => setTimeout(resolve, delay)),
    spawn,
    spawnSync: spawn,
    stdin: file(0),
    write: async (path, data) => fs.writeFileSync(path.name ?? path, data),
  },
  Deno: {
    args: process.argv.slice(2),
    cwd: process.cwd,
    env: { get: (name) => process.env[name], toObject: () => ({ ...process.env }) },
    exit: process.exit,
    readTextFile: (path) => file(path).text(),
    readTextFileSync: (path) => fs.readFileSync(path, "utf8"),
    writeTextFile: fs.promises.writeFile,
  },
};

for (const [name, real] of Object.entries(runtimes)) {
  globalThis[name] ??= new Proxy(real, {
    get: (_, key) => real[key] ?? require("./objects.cjs").standInModule(name.toLowerCase())[key],
  });
}
