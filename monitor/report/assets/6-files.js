// Files: what the run changed, and the skill's own lines with what became of each.

function diffBlock(diff) {
  const tones = { "+": "added", "-": "removed", "@": "hunk" };
  const lines = diff.replace(/\n$/, "").split("\n").slice(2);
  return el("pre.diff", lines.map((line) => el(`span.${tones[line[0]] ?? "kept"}`, line)));
}

function changeBody(change) {
  const was = (key) => (change[`old_${key}`] ?? change[key]) !== change[key]
    ? `${change[`old_${key}`]} → ${change[key]}` : change[key];
  const isKept = change.sha256 && change.change !== "deleted";
  return [
    pairs([["Type", was("type")], ["Mode", was("mode")], ["Leads to", change.target],
      ["Content", isKept && `files/${change.sha256}`]]),
    change.diff && diffBlock(change.diff),
    change.diff_cut && remark("The diff is cut or left out. The content above is whole."),
  ];
}

function changeRow(change) {
  const path = change.path.startsWith("/") ? change.path : `${home}/${change.path}`;
  const tone = cited.path.get(path);
  const isFile = change.type === "file";
  return fold([
    el(`span.verb.${change.change}`, change.change),
    el("span.mono.fill", shortPath(path), change.type === "directory" && "/"),
    tone && tag("in a finding", tone),
    el("span.dim.figure", isFile ? size(change.new_size ?? change.size) : change.type),
  ], () => changeBody(change), Boolean(change.diff) && (Boolean(tone) || run.changes.length <= 3));
}

function filesSection() {
  return [
    run.changes.length ? new PagedList(run.changes, changeRow, 40).node
      : nothing(ifRecorded(activity.files, "No file changed.")),
    leftOutRemark(activity.files.total - run.changes.length, ["change"], "filesystem_changes.json"),
  ];
}

// By line number: the tone that a step or finding gives the line, and the marks beside it.
function annotate(file, lineCount) {
  const lines = new Map();
  const at = (line) => lines.get(line) ?? lines.set(line, { marks: [] }).get(line);
  for (const step of steps) {
    const source = splitSource(step.source);
    if (source.file !== file) continue;
    const { text, tone } = stepOutcome(step);
    const last = Math.min(step.last_line ?? source.line, lineCount);
    for (let line = source.line; line <= last; line++) at(line).tone = tone;
    at(source.line).marks.push(button(`tag.${tone}`, `step ${step.id}: ${text}`,
      () => goTo.step(step.id)));
  }
  for (const finding of [...report.findings].reverse()) {
    const source = splitSource(finding.source);
    if (source.file !== file) continue;
    const line = at(source.line);
    line.tone = toneOf(finding.verdict);
    line.marks.push(button(`tag.${line.tone}`, finding.title, () => goTo.finding(finding)));
  }
  return lines;
}

function sourceListing(source) {
  const texts = source.text.replace(/^\ufeff|\n$/g, "").split(/\r?\n/);
  const notes = annotate(source.path, texts.length);
  const row = (line) => {
    const { tone, marks } = notes.get(line) ?? {};
    return el(tone ? `div.line.marked.${tone}` : "div.line",
      el("span.number", line), el("span.code", texts[line - 1]), el("span.marks", marks));
  };
  return new PagedList(texts.map((_, i) => i + 1), row, 400);
}

function sourcesSection() {
  const listings = new Map();
  const listingOf = (source) =>
    listings.get(source) ?? listings.set(source, sourceListing(source)).get(source);
  const folds = run.sources.map((source, i) => fold(
    [el("span.mono.fill", source.path),
      source.is_cut && el("span.dim", `cut here; whole in files/${source.sha256}`)],
    () => listingOf(source).node, i === 0));
  goTo.line = (file, line) => {
    const index = run.sources.findIndex((source) => source.path === file);
    folds[index].open = true;
    folds[index].dispatchEvent(new Event("toggle"));
    listingOf(run.sources[index]).reveal((each) => each === line);
  };
  if (folds.length === 0) return nothing("There is no SKILL.md, and no step names a file.");
  return el("div.card.sources", el("div.rows", folds));
}
