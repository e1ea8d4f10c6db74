// The events that the page carries, with a search and filters.

function objectText(object) {
  if (object.ip) return addressOf(object.ip, object.port);
  if (object.path) return shortPath(object.path);
  return object.obj ? `${object.type}:[${object.obj}]` : "";
}

function eventText(event) {
  const aside = event.access ?? event.mode ?? event.signal;
  const hasResult = ["fork", "exit", "read", "write", "copy"].includes(event.kind);
  return [
    event.argv?.length && !event.errno ? commandLine(event.argv) : objectText(event),
    event.to && `→ ${objectText(event.to)}`,
    aside && `(${aside})`,
    event.data && `"${visible(event.data).replaceAll("\n", "\\n")}"`,
    event.errno ?? (hasResult && `= ${event.ret}`),
  ].filter(Boolean).join(" ");
}

function eventRow(event) {
  const { isNoise, searchText, ...record } = event;
  const tone = cited.event.get(event.seq);
  const row = fold([
    el("span.mono.dim.seq", event.seq), el("span.dim.figure", sinceStart(event.ts)),
    el("span.mono.dim.pid", event.pid),
    el("span.mono.verb", event.kind === "other" ? event.call : event.kind),
    el("span.mono.fill", eventText(event)),
    event.denied && tag("refused", "warn"), tone && tag("in a finding", tone),
  ], () => el("pre", JSON.stringify(record)));
  row.classList.toggle("noise", isNoise);
  return row;
}

function menu(label, values) {
  const select = el("select", el("option", `All ${label}`),
    values.map((value) => el("option", value)));
  select.setAttribute("aria-label", label);
  return select;
}

function input(type, label) {
  const node = Object.assign(el("input"), { type, placeholder: label });
  node.setAttribute("aria-label", label);
  return node;
}

function eventFilter(controls) {
  const words = controls.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = (select) => select.selectedIndex > 0 && select.value;
  const [kind, step] = [chosen(controls.kind), chosen(controls.step)];
  return (event) => {
    if (kind && kind !== (kind === "refused" ? event.denied && kind : event.kind)) return false;
    if (step && step !== `Step ${event.step}`) return false;
    return words.every((word) => {
      const [, key, value] = /^(pid|seq):(\d+)$/.exec(word) ?? [];
      if (key) return event[key] === Number(value);
      event.searchText ??= `${event.call} ${event.path ?? ""} ${eventText(event)}`.toLowerCase();
      return event.searchText.includes(word);
    });
  };
}

function eventsLeftOut() {
  const { processes, actions, transfers, noise } = run.left_out;
  const parts = [[transfers, "reads, writes and opens"], [noise, "of loader noise"],
    [actions, "changes, connections and refusals"], [processes, "of processes"]];
  const told = parts.filter(([count]) => count > 0)
    .map(([count, what]) => `${number(count)} ${what}`);
  return told.length > 0 && remark(
    `This page holds ${number(events.length)} of the run's ${number(activity.events)} events, and `,
    `the search covers only those. Left out: ${told.join("; ")}. `, el("code", "skillrun show"),
    " filters them all, and event N is line N of events.jsonl.");
}

function eventsSection() {
  const kinds = [...new Set(events.map((event) => event.kind))].sort();
  const controls = {
    search: input("search", "Search paths, addresses and data, or pid:N"),
    kind: menu("kinds", ["refused", ...kinds]),
    step: menu("steps", steps.map((step) => `Step ${step.id}`)),
    noise: input("checkbox", "Show loader noise"),
  };
  const status = el("span.dim.status");
  const results = el("div");
  const update = () => {
    const matching = events.filter(eventFilter(controls));
    const shown = matching.filter((event) => controls.noise.checked || !event.isNoise);
    const folded = matching.length - shown.length;
    const list = new PagedList(shown, eventRow, 30);
    status.textContent =
      `${number(shown.length)} shown${folded ? `, ${number(folded)} folded` : ""}`;
    results.replaceChildren(shown.length ? list.node : nothing("No event in this page matches."));
    return list;
  };
  const choose = (search, stepIndex, showsNoise) => {
    controls.search.value = search;
    controls.kind.selectedIndex = 0;
    controls.step.selectedIndex = stepIndex;
    controls.noise.checked = showsNoise;
    document.getElementById("events").scrollIntoView();
    return update();
  };
  goTo.eventsOf = ({ pid, step }) =>
    choose(pid ? `pid:${pid}` : "", steps.findIndex((each) => each.id === step) + 1, false);
  goTo.event = (seq) => {
    const wanted = events.find((event) => event.seq === seq);
    choose(wanted ? `pid:${wanted.pid}` : `seq:${seq}`, 0, Boolean(wanted?.isNoise))
      .reveal((event) => event === wanted);
  };
  const bar = el("div.controls", controls.search, controls.kind, controls.step,
    el("label", controls.noise, " Loader noise"), status);
  bar.addEventListener("input", update);
  update();
  return [eventsLeftOut(), bar, results];
}
