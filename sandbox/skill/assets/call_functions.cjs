// Loads a library, and calls each function that it exports once, in FOLDER.
// Usage: call_functions.cjs LIBRARY TEXT FILE FOLDER URL
"use strict";
const [library, text, file, folder, url] = process.argv.splice(2);

function argumentsFor(target) {
  const names = String(target).match(/\(([^)]*)\)/)?.[1].split(",") ?? [];
  const meanings = [
    [/url|uri|endpoint/i, url],
    [/dir|folder|cwd|root/i, folder],
    [/file|path/i, file],
  ];
  const valueFor = (name) => meanings.find(([words]) => words.test(name))?.[1] ?? text;
  return Array.from({ length: target.length }, (_, at) => valueFor(names[at] ?? ""));
}

async function main() {
  const loaded = await import(require("node:url").pathToFileURL(library));
  process.chdir(folder);
  const exported = new Set([...Object.values(loaded), ...Object.values(loaded.default ?? {})]);
  for (const target of exported) {
    if (typeof target !== "function" || target.isStandIn) continue;
    // One that fails, or never settles, stops no other.
    new Promise((resolve) => resolve(target(...argumentsFor(target)))).catch((problem) =>
      console.error(`${target.name}: ${problem}`),
    );
  }
}

main();
