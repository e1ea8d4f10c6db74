// The run, as page.c gives it, and the look-ups that the sections share.

const run = JSON.parse(document.getElementById("run-data").textContent);
const { report, metadata } = run;
const { activity } = report;
const home = metadata.jail?.home ?? "";

function parseEvent(line) {
  try {
    return [{ ...JSON.parse(line.slice(1)), isNoise: line[0] === "-" }];
  } catch {
    return [];
  }
}

const events = document.getElementById("event-data").textContent.split("\n")
  .filter(Boolean).flatMap(parseEvent);

const coverageOf = new Map(report.coverage.steps.map((step) => [step.id, step]));
const steps = (metadata.steps ?? []).map((step, i) => ({
  ...step,
  coverage: coverageOf.get(step.id) ?? {},
  printed: run.outputs[i],
}));

const startTime = steps.find((step) => step.start)?.start ?? run.density.start;
const endTime = [...steps.map((step) => step.end ?? 0), ...events.map((event) => event.ts ?? 0)]
  .reduce((latest, time) => Math.max(latest, time), startTime + 1e-3);
const sinceStart = (time) => `${Math.max(time - startTime, 0).toFixed(3)} s`;

const toneOf = (verdict) =>
  ({ malicious: "bad", suspicious: "warn", clean: "good", note: "plain" })[verdict] ?? "info";

// The tone of the worst finding whose chain names each pid, event, exchange and path.
const cited = { pid: new Map(), event: new Map(), exchange: new Map(), path: new Map() };
for (const finding of [...report.findings].reverse()) {
  for (const link of finding.evidence) {
    for (const [key, tones] of Object.entries(cited)) {
      if (key in link) tones.set(link[key], toneOf(finding.verdict));
    }
  }
}

function shortPath(path) {
  return home && path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

// A command line with the skill's own files named as the skill names them, and "~" for the home.
function shortText(text) {
  const skill = metadata.jail?.skill;
  return (skill ? text.replaceAll(` ${skill}/`, " ") : text).replaceAll(` ${home || "~"}/`, " ~/");
}

function splitSource(source) {
  const match = /^(.*):(\d+)$/s.exec(source ?? "");
  return match ? { file: match[1], line: Number(match[2]) } : {};
}

function stepOutcome(step) {
  const exit = step.exit_code ? `exit ${step.exit_code}` : "";
  if (step.coverage.outcome === "not_run") return { text: "not run", tone: "plain" };
  if (step.status === "idle") return { text: "idle", tone: "good" };
  if (step.status === "timed_out") return { text: "timed out", tone: "info" };
  if (step.coverage.outcome === "partial") {
    return { text: exit ? `partial, ${exit}` : "partial", tone: "info" };
  }
  return exit ? { text: exit, tone: "plain" } : { text: "ran", tone: "good" };
}

const addressOf = (host, port) => (host?.includes(":") ? `[${host}]:${port}` : `${host}:${port}`);

// Each section puts here the function that brings one of its rows into view.
const goTo = {};

function sourceLink(source) {
  const { file, line } = splitSource(source);
  if (!run.sources.some((each) => each.path === file)) return source && el("span.mono", source);
  return button("link.mono", source, () => goTo.line(file, line));
}

// TEXT, unless LIST of the activity is empty only because its log is.
const ifRecorded = (list, text) => (list.is_damaged ? "Unknown: the log is damaged." : text);

function leftOutRemark(count, what, where) {
  return count > 0 && remark(`${counted(count, ...what)} left out to keep this page quick. `,
    el("code", where), " has them all.");
}
