// TypeScript, through esbuild or a Node that strips types. With neither, a file runs as it is,
// which works only if it is also JavaScript.
"use strict";
const fs = require("node:fs");
const Module = require("node:module");
const { note } = require("./preload.cjs");

// The original, under which a missing esbuild is an error.
const { spawnSync } = require("./tools.cjs");

exports.translate = function (file, format) {
  const source = fs.readFileSync(file, "utf8").replace(/^#!.*/, "");
  const loader = file.endsWith("x") ? "tsx" : "ts";
  const settings = { loader, format, target: "es2022", sourcefile: file };
  const options = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  // Left to itself, esbuild would wrap a file that mentions `module` and has no `export`.
  const input = format === "esm" ? `${source}\nexport {};` : source;
  const result = spawnSync("esbuild", options, { input, encoding: "utf8", maxBuffer: 1 << 28 });
  if (result.status === 0) return result.stdout;
  if (!result.error) throw new SyntaxError(result.stderr);
  const strip = Module.stripTypeScriptTypes;
  if (strip) return strip(source, { mode: "transform" });
  note("tool/esbuild");
  return source;
};
