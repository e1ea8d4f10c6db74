// Hooks for `import`: missing packages, TypeScript, and names written as a bundler takes them.
import fs from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import preload from "./preload.cjs";
import typescript from "./typescript.cjs";

const OBJECTS = new URL("objects.cjs", import.meta.url);
const SCHEME = "package:";
const quote = JSON.stringify;
let mainUrl;

export function initialize(main) {
  mainUrl = fs.existsSync(main) ? pathToFileURL(fs.realpathSync(main)).href : "";
}

function findFile(name, parentURL) {
  const path = fileURLToPath(new URL(name, parentURL));
  const endings = [".ts", ".tsx", ".js", ".mjs", "/index.ts", "/index.js"];
  return [path.replace(/js(x?)$/, "ts$1"), ...endings.map((ending) => path + ending)].find((file) =>
    fs.statSync(file, { throwIfNoEntry: false })?.isFile(),
  );
}

// A module must declare its exports, so the stand-in gets those that its importer asks for.
function wantedNames(parentURL) {
  const file = parentURL.startsWith("file:") ? fileURLToPath(parentURL) : "";
  const source = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : process.execArgv.join(" ");
  const lists = source.match(/\{[^{}]*\}\s*from\b/g) ?? [];
  const members = source.includes("* as") ? source.match(/(?<=\.)[A-Za-z_$][\w$]*/g) : [];
  const names = new Set([...(lists.join().match(/[A-Za-z_$][\w$]*/g) ?? []), ...(members ?? [])]);
  return [...names].filter((name) => name !== "default" && name !== "then");
}

export async function resolve(name, context, next) {
  try {
    return await next(name, context);
  } catch (error) {
    if (!context.parentURL || preload.isInstalled(new URL(context.parentURL).pathname)) throw error;
    if (!/^[./]|^file:/.test(name)) return standIn(name, context);
    const file = findFile(name, context.parentURL);
    if (!file) throw error;
    return { url: pathToFileURL(file).href, shortCircuit: true };
  }
}

function standIn(name, { parentURL }) {
  const query = new URLSearchParams({ name, parentURL });
  return { url: `${SCHEME}?${query}`, shortCircuit: true };
}

function standInSource(name, parentURL) {
  const exports = wantedNames(parentURL).map(
    (wanted, index) => `const _${index} = all.${wanted}; export { _${index} as ${wanted} };`,
  );
  // With `then`, a dynamic import gives the stand-in itself, which has every name.
  return `import objects from ${quote(OBJECTS)};
    const all = objects.standInModule(${quote(name)});
    export default all; export const then = (resolve) => resolve(all); ${exports.join(" ")}`;
}

// Runners of TypeScript give a file both kinds of module's names.
function typescriptSource(url) {
  const file = fileURLToPath(url);
  const source = typescript.translate(file, "esm");
  const isMain = url === mainUrl;
  const names = {
    module: "{ exports: {} }",
    exports: "{}",
    require: `Object.assign(__createRequire(${quote(url)}), { main: ${isMain && "module"} })`,
    __filename: quote(file),
    __dirname: quote(dirname(file)),
  };
  const declarations = Object.entries(names)
    .filter(([name]) => !new RegExp(`\\b(const|let|var|function|import) ${name}\\b`).test(source))
    .map(([name, value]) => `var ${name} = ${value};`);
  const meta = quote({ main: isMain, dir: dirname(file), path: file });
  return `import { createRequire as __createRequire } from "node:module"; \
${declarations.join(" ")} Object.assign(import.meta, ${meta}); ${source}`;
}

export async function load(url, context, next) {
  const asModule = (source) => ({ format: "module", source, shortCircuit: true });
  const { protocol, pathname, searchParams } = new URL(url);
  if (protocol === SCHEME) {
    return asModule(standInSource(searchParams.get("name"), searchParams.get("parentURL")));
  }
  // Deno's and Bun's own ways to name a package.
  if (["npm:", "jsr:", "bun:"].includes(protocol)) {
    return asModule(standInSource(protocol === "bun:" ? url : pathname, mainUrl));
  }
  if (protocol === "file:" && /\.[cm]?tsx?$/.test(pathname)) return asModule(typescriptSource(url));
  if (pathname.endsWith(".json") && !(context.importAttributes ?? context.importAssertions).type) {
    return asModule(`export default ${fs.readFileSync(new URL(url), "utf8")}`);
  }
  return next(url, context);
}
