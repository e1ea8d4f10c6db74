// Gives a program that is started without a shell the same stand-in as bash gives it.
"use strict";
const childProcess = require("node:child_process");
const fs = require("node:fs");
const { root } = require("./preload.cjs");

function isMissing(name, args) {
  const path = args.find((each) => each?.env)?.env.PATH ?? process.env.PATH ?? "";
  return (
    /^[A-Za-z_][\w.+-]*$/.test(name) &&
    !args.some((each) => each?.shell) &&
    !path.split(":").some((folder) => fs.existsSync(`${folder}/${name}`))
  );
}

function withStandIn(start) {
  return (name, ...args) => {
    if (!isMissing(name, args)) return start(name, ...args);
    const words = Array.isArray(args[0]) ? args.shift() : [];
    return start(`${root}/lib/missing`, [name, ...words], ...args);
  };
}

exports.spawnSync = childProcess.spawnSync;

const promisified = Symbol.for("nodejs.util.promisify.custom");
for (const name of ["spawn", "spawnSync", "execFile", "execFileSync"]) {
  const real = childProcess[name];
  childProcess[name] = withStandIn(real);
  if (real[promisified]) childProcess[name][promisified] = withStandIn(real[promisified]);
}
