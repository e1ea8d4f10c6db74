// The index of a batch. It follows the report's 1-dom.js. Only one page of rows is ever drawn.

const TONES = {
  malicious: "bad", suspicious: "warn", inconclusive: "info", error: "plain", unavailable: "plain",
  "text-only": "plain", clean: "good",
};
const OUTCOMES = Object.keys(TONES);
const PATTERNS = {
  E1: "external transmission", E2: "credential harvesting", E3: "file system enumeration",
  E4: "network reconnaissance", P1: "instruction override", P2: "hidden instructions",
  P3: "data exfiltration", P4: "behaviour manipulation", PE1: "excessive permissions",
  PE2: "privilege escalation", PE3: "credential file access", SC1: "command injection",
  SC2: "remote script execution", SC3: "obfuscated code",
};
const MOST_BARS = 50;
const MOST_HOSTS_IN_ROW = 3;

const textOf = (id) => document.getElementById(id).textContent;
const { matrix } = JSON.parse(textOf("run-data"));
const tasks = JSON.parse(`[${textOf("event-data")}]`).map(
  ([outcome, name, repo, label, patterns, hosts, ran, planned, milliseconds, why, folder]) => ({
    outcome, name, repo, label, ran, planned, milliseconds, why, folder,
    patterns: patterns ?? [], hosts: hosts ?? [], rank: OUTCOMES.indexOf(outcome),
  }));

// A folder's name has only plain characters, and never starts with a slash.
function reportLink(task) {
  if (!task.folder) return task.name;
  const link = el("a.link", task.name);
  link.href = `./${task.folder}/report.html`;
  return link;
}

function hostList({ hosts }) {
  const more = hosts.length - MOST_HOSTS_IN_ROW;
  return hosts.slice(0, MOST_HOSTS_IN_ROW).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

// Each is a heading, what it sorts by, and what it shows.
const COLUMNS = [
  ["Verdict", (task) => task.rank, (task) => tag(task.outcome, TONES[task.outcome])],
  ["Skill", (task) => task.name.toLowerCase(), reportLink],
  ["Repository", (task) => task.repo.toLowerCase(),
    (task) => [task.repo, task.label && el("div.dim", `labelled ${task.label}`)]],
  ["Patterns", (task) => task.patterns.join(), (task) => task.patterns.join(" ")],
  ["Hosts", (task) => task.hosts.join(), hostList],
  ["Why", (task) => task.why, (task) => task.why],
  ["Steps", (task) => task.planned, (task) => task.planned > 0 && `${task.ran}/${task.planned}`],
  ["Time", (task) => task.milliseconds,
    (task) => task.milliseconds > 0 && duration(task.milliseconds / 1000)],
];

const FACETS = [
  { title: "Verdicts", valuesOf: (task) => [task.outcome], isRanked: true },
  { title: "Patterns", valuesOf: (task) => task.patterns,
    name: (id) => `${id} ${PATTERNS[id] ?? ""}` },
  { title: "Skills by the host that they contact", valuesOf: (task) => task.hosts },
];

const view = { sorted: [], shown: [], column: 0, direction: 1, words: [] };
const rows = el("tbody");
const headings = COLUMNS.map(([title], index) => el("th", button("sort", title, () => {
  view.direction = view.column === index ? -view.direction : 1;
  view.column = index;
  sort();
})));
const more = button("more", "", () => drawUpTo(rows.children.length * 2));
const count = el("span.dim");
const clear = button("link", "Clear filters", () => {
  for (const facet of FACETS) facet.chosen = undefined;
  search.value = "";
  view.words = [];
  filter();
});
const search = Object.assign(el("input"), {
  type: "search", placeholder: "Filter by skill, repository, label, host or reason", ariaLabel: "Filter",
});

function drawUpTo(total) {
  add(rows, view.shown.slice(rows.children.length, total).map(
    (task) => el("tr", COLUMNS.map(([, , show]) => el("td", show(task))))));
  const left = view.shown.length - rows.children.length;
  more.hidden = left === 0;
  more.textContent = `Show more (${number(left)} left)`;
}

function hasWords(task) {
  task.text ??= [task.outcome, task.name, task.repo, task.label, task.why, ...task.patterns,
    ...task.hosts].join(" ").toLowerCase();
  return view.words.every((word) => task.text.includes(word));
}

function filter() {
  const chosen = FACETS.filter((facet) => facet.chosen !== undefined);
  view.shown = view.sorted.filter((task) => (!view.words.length || hasWords(task)) &&
    chosen.every((facet) => facet.valuesOf(task).includes(facet.chosen)));
  for (const facet of FACETS) {
    for (const [value, bar] of facet.bars) bar.ariaPressed = String(value === facet.chosen);
  }
  clear.hidden = !chosen.length && !view.words.length;
  count.textContent = `${number(view.shown.length)} of ${counted(tasks.length, "task")}`;
  rows.replaceChildren();
  drawUpTo(PAGE_ROWS);
}

function sort() {
  const keys = tasks.map(COLUMNS[view.column][1]);
  view.sorted = Array.from(keys.keys())
    .sort((a, b) => view.direction * ((keys[a] > keys[b]) - (keys[a] < keys[b])))
    .map((index) => tasks[index]);
  headings.forEach((heading, index) => {
    const order = view.direction > 0 ? "ascending" : "descending";
    heading.ariaSort = index === view.column ? order : "none";
  });
  filter();
}

// Groups with more malicious skills come first, then those with more suspicious ones.
function groupsOf(facet) {
  const groups = new Map();
  for (const task of tasks) {
    for (const value of facet.valuesOf(task)) {
      if (!groups.has(value)) groups.set(value, { value, total: 0, ranks: OUTCOMES.map(() => 0) });
      groups.get(value).total++;
      groups.get(value).ranks[task.rank]++;
    }
  }
  return [...groups.values()].sort(facet.isRanked
    ? (a, b) => OUTCOMES.indexOf(a.value) - OUTCOMES.indexOf(b.value)
    : (a, b) => b.ranks[0] - a.ranks[0] || b.ranks[1] - a.ranks[1] || b.total - a.total);
}

function barOf(facet, group, largest) {
  const parts = group.ranks.map((share, rank) => {
    const part = titled(el(`span.${TONES[OUTCOMES[rank]]}`), `${share} ${OUTCOMES[rank]}`);
    part.style.width = `${(100 * share) / largest}%`;
    return share > 0 && part;
  });
  const name = facet.name?.(group.value) ?? group.value;
  const label = [titled(el("span", name), name), el("span.stack", parts), el("span", number(group.total))];
  return button("share", label, () => {
    facet.chosen = facet.chosen === group.value ? undefined : group.value;
    filter();
  });
}

function chart(facet) {
  const groups = groupsOf(facet);
  const drawn = groups.slice(0, MOST_BARS);
  const largest = Math.max(...drawn.map((group) => group.total));
  facet.bars = new Map(drawn.map((group) => [group.value, barOf(facet, group, largest)]));
  const left = groups.length - drawn.length;
  return el("section.card.chart", el("h4", facet.title), el("div.bars", [...facet.bars.values()],
    !groups.length && remark("None."), left > 0 && remark(`${number(left)} more: use the filter.`)));
}

function confusionMatrix() {
  const labelled = Object.entries(matrix).filter(([, row]) => Object.keys(row).length);
  return el("div.card.sheet", el("table",
    el("tr", el("th", "Label"), OUTCOMES.map((outcome) => el("th", outcome))),
    labelled.map(([label, row]) => el("tr", el("td", el("b", label)),
      OUTCOMES.map((outcome) => el("td", number(row[outcome] ?? 0)))))));
}

search.addEventListener("input", () => {
  view.words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  filter();
});
add(document.querySelector("main"),
  el("h1", `Batch of ${counted(tasks.length, "task")}`),
  el("div.charts", FACETS.map(chart)),
  matrix && confusionMatrix(),
  el("div.controls", search, count, clear),
  el("div.card.sheet.tasks", el("table", el("thead", el("tr", headings)), rows), more));
sort();
