// The scripts of this folder are joined in the order of their names, and run as one module.
// This one is the only way by which a string reaches the page, and it reaches it as text.

const UNSEEN = /((?:(?![\n\t\ufe0f])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])+)/u;
const PAGE_ROWS = 100;

// Control, invisible and direction characters are spelled out, as on the terminal.
function spell(characters) {
  return Array.from(characters, (character) => {
    const hex = character.codePointAt(0).toString(16);
    return hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `\\u{${hex}}`;
  }).join("");
}

function visible(text) {
  return text.split(UNSEEN).map((part, i) => (i % 2 ? spell(part) : part)).join("");
}

function add(parent, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) {
      parent.append(child);
    } else if (typeof child === "string" || typeof child === "number") {
      String(child).split(UNSEEN).forEach((part, i) => {
        parent.append(i % 2 ? el("span.unseen", spell(part)) : part);
      });
    }
  }
  return parent;
}

// el("span.tag.bad", "text", node, [more]); false, null and undefined are skipped.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  return add(node, children);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function titled(node, title) {
  node.title = visible(title);
  return node;
}

function button(selector, label, action) {
  const node = el(`button.${selector}`, label);
  node.type = "button";
  node.addEventListener("click", (click) => {
    click.preventDefault();
    action();
  });
  return node;
}

// A row that opens. Its body is made when it is first opened.
function fold(summary, makeBody, isOpen = false) {
  const details = el("details.fold", el("summary", summary));
  const fill = () => {
    if (details.open && details.children.length === 1) add(details, el("div.body", makeBody()));
  };
  details.open = isOpen;
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

// Draws ITEMS a page at a time, so that a long list costs nothing until it is read.
class PagedList {
  constructor(items, draw, pageRows = PAGE_ROWS) {
    Object.assign(this, { items, draw, pageRows, rows: el("div.rows") });
    this.more = button("more", "", () => this.drawUpTo(this.rows.children.length * 2));
    this.node = el("div.card", this.rows, this.more);
    this.drawUpTo(pageRows);
  }

  drawUpTo(count) {
    const drawn = this.rows.children.length;
    add(this.rows, this.items.slice(drawn, count).map((item) => this.draw(item)));
    const left = this.items.length - this.rows.children.length;
    this.more.hidden = left === 0;
    this.more.textContent = `Show more (${number(left)} left)`;
  }

  reveal(isWanted) {
    const index = this.items.findIndex(isWanted);
    if (index < 0) return;
    this.drawUpTo(index + this.pageRows / 2);
    spotlight(this.rows.children[index]);
  }
}

function spotlight(node) {
  for (let each = node; each; each = each.parentElement) {
    if (each instanceof HTMLDetailsElement) each.open = true;
  }
  document.querySelector(".spot")?.classList.remove("spot");
  node.classList.add("spot");
  node.scrollIntoView({ block: "center" });
}

const numberFormat = new Intl.NumberFormat("en");
const number = (value) => numberFormat.format(value);
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function duration(seconds) {
  if (seconds >= 1) return `${Number(seconds.toPrecision(3))} s`;
  return `${Number((seconds * 1000).toPrecision(seconds < 0.01 ? 2 : 3))} ms`;
}

const tag = (text, tone = "plain") => el(`span.tag.${tone}`, text);
const remark = (...text) => el("p.remark", text);
const nothing = (text) => el("div.card.empty", text);
const block = (label, ...text) => [el("h4", label), el("pre", text)];

function pairs(entries) {
  const known = entries.filter(([, value]) => value || value === 0);
  return el("dl", known.map(([name, value]) => [el("dt", name), el("dd", value)]));
}
