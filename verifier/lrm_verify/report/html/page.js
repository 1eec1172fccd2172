// Opens the rows behind a number, and filters claims. Text is only ever added as text nodes.

const PAGE = 50; // rows drawn at a time
const MOST_CHOICES = 200; // a label with more values is left to the search box
const RANKS = [["bad", "!"], ["open", "–"], ["warn", "✕"], ["plain", ""]];
const dialog = document.querySelector("dialog");
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const wordsOf = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);

function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...content.flat(2).filter(Boolean));
  return element;
}

async function unpack() {
  const text = atob(document.getElementById("evidence").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const data = await new Response(stream).json();
  const labels = new Map(data.labels);
  const rows = data.rows.map(({ rank, labels: values, ...texts }) => {
    for (const key in texts) texts[key] = data.texts[texts[key]];
    return { ...texts, rank, labels: values.map((at) => data.texts[at]) };
  });
  return { labels, rows, views: data.views };
}

function stepItem(step) {
  const line = [
    h("code", step.text),
    step.slice && h("span.soft", ` where ${step.slice}`),
    h("b", ` = ${step.value}`),
  ];
  const groups = step.groups.map(([name, value]) => [h("dt", name), h("dd", value)]);
  const item = h("li", groups.length ? h("details", h("summary", line), h("dl", groups)) : line);
  item.style.marginLeft = `${Math.min(step.depth, 8)}em`;
  return item;
}

function claimPart(claim) {
  const figure = (name, value) => h("div", h("small", name), h("bdi", value));
  const steps = h(
    "details.steps",
    h("summary", "Computed as ", h("code", claim.expressions.join(", "))),
    claim.metrics.map(([name, text]) => h("p.soft", h("code", `${name} = ${text}`))),
    h("ol", claim.steps.map(stepItem)),
  );
  steps.open = claim.steps.length <= 6;
  return [
    h(
      "div.figures",
      figure("Printed", claim.printed),
      figure("Recomputed", claim.shown || "–"),
      h(`span.badge.${claim.tone}`, claim.status),
    ),
    claim.warnings.map((text) => h("p.caveat", `! ${text}`)),
    claim.notes.map((text) => h("p.soft", text)),
    steps,
  ];
}

function rowBody(row, names) {
  const text = (title, place, body) => [
    h("h4", title, h("code.place", place)),
    body ? h("pre", body) : h("p.soft", "Empty."),
  ];
  const labels = names.map((name, at) => `${name}=${row.labels[at]}`).join(", ");
  const facts = Object.entries({
    Scores: row.scores, Stored: row.stored, Labels: labels, Artifacts: row.artifacts,
  });
  return h(
    "div.body",
    row.note && h("p.caveat", `! ${row.note}`),
    h("dl.facts", facts.filter(([, value]) => value).map(([k, v]) => [h("dt", k), h("dd", v)])),
    row.outputAt && text("Raw output", row.outputAt, row.output),
    text("Fixture", row.fixtureAt, row.fixture),
  );
}

function rowItem(row, names, open) {
  const [tone, glyph] = RANKS[row.rank];
  const summary = h(
    "summary",
    h("bdi", row.name),
    h(`span.badge.${tone}`, glyph && h("span.glyph", glyph), row.status),
    h("small", row.note || (row.outputAt && row.output.slice(0, 200))),
  );
  const item = h("details.row", summary);
  const fill = () => item.childElementCount === 1 && item.append(rowBody(row, names));
  item.addEventListener("toggle", fill);
  summary.addEventListener("click", fill);
  item.open = open;
  return item;
}

// A menu of the values that these rows have, or null when it would not narrow them.
function filterBy(name, rows, valueOf) {
  const counts = new Map();
  for (const row of rows) counts.set(valueOf(row), (counts.get(valueOf(row)) ?? 0) + 1);
  if (counts.size < 2 || counts.size > MOST_CHOICES) return null;
  const values = [...counts.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  const options = values.map((value) => h("option", `${value} (${count(counts.get(value))})`));
  const menu = h("select", h("option", `${name}: any`), options);
  menu.setAttribute("aria-label", name);
  const keeps = (row) => !menu.selectedIndex || valueOf(row) === values[menu.selectedIndex - 1];
  return { menu, keeps };
}

function searchText(row) {
  const { rank, search, ...texts } = row;
  return (row.search ??= Object.values(texts).join("\n").toLowerCase());
}

function rowsPart(view, data) {
  const rows = view.rows.map((at) => data.rows[at]);
  const names = data.labels.get(view.set) ?? [];
  const filters = [
    filterBy("status", rows, (row) => row.status),
    ...names.map((name, at) => filterBy(name, rows, (row) => row.labels[at])),
  ].filter(Boolean);
  const search = Object.assign(h("input"), { type: "search", placeholder: "Search these rows" });
  search.setAttribute("aria-label", search.placeholder);
  const [list, tally, more] = [h("div.rows"), h("p.soft"), h("button.link", "Show more")];
  tally.setAttribute("role", "status");
  let chosen = rows;

  function extend() {
    const from = list.childElementCount;
    const items = chosen.slice(from, from + PAGE).map((r) => rowItem(r, names, chosen.length < 2));
    list.append(...items);
    more.hidden = list.childElementCount === chosen.length;
    const some = chosen.length < rows.length ? `${count(chosen.length)} of ` : "";
    const drawn = more.hidden ? "" : ` The first ${count(list.childElementCount)} are listed.`;
    tally.textContent = `${some}${plural(rows.length, "row")}, trouble and failures first.${drawn}`;
    return items;
  }

  function narrow() {
    const words = wordsOf(search);
    chosen = rows.filter(
      (row) => filters.every((f) => f.keeps(row)) && words.every((w) => searchText(row).includes(w)),
    );
    list.replaceChildren();
    extend();
  }

  const tools = h("div.tools", search, filters.map((filter) => filter.menu));
  tools.addEventListener("input", narrow);
  more.addEventListener("click", () => extend()[0].firstChild.focus());
  extend();
  const absent = view.total - rows.length;
  const notice = `This page leaves out ${count(absent)} of these ${plural(view.total, "row")}, so
    search and filters miss them. lrm-verify explain exports them all.`;
  return [absent > 0 && h("p.notice", notice), rows.length > 1 && [tools, tally], list, more];
}

function show(title, set, content) {
  const close = h("button.link", "Close");
  close.addEventListener("click", () => dialog.close());
  const heading = Object.assign(h("h2", title), { id: "title" });
  const top = h("header", h("div", h("small", set), heading), close);
  dialog.replaceChildren(top, h("div.panel", ...content));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function findClaims() {
  const words = wordsOf(document.getElementById("find"));
  const amiss = document.getElementById("amiss").checked;
  const narrowed = amiss || words.length > 0;
  let found = 0;
  for (const entry of all(".entry")) {
    const name = entry.querySelector("th")?.textContent ?? "";
    const numbers = all(".number", entry).filter((number) => {
      const text = `${name} ${number.dataset.find} ${number.textContent}`.toLowerCase();
      return words.every((word) => text.includes(word)) && (!amiss || "amiss" in number.dataset);
    });
    entry.hidden = narrowed && !numbers.length;
    found += numbers.length;
  }
  for (const group of all(".scroll, .claims, .family")) {
    group.hidden = narrowed && !group.querySelector(".entry:not([hidden])");
  }
  const total = plural(all(".number").length, "claim");
  document.getElementById("found").textContent = narrowed ? `${count(found)} of ${total}` : "";
}

const unpacked = unpack();
document.addEventListener("click", async ({ target }) => {
  if (target === dialog) dialog.close(); // the backdrop
  const opener = target.closest("[data-view]");
  if (!opener) return;
  try {
    const data = await unpacked;
    const view = data.views[opener.dataset.view];
    show(view.title, view.set, [view.claim && claimPart(view.claim), rowsPart(view, data)]);
  } catch (error) {
    show("The rows could not be opened", "", [h("p", `${error}. Try lrm-verify explain.`)]);
  }
});
document.querySelector("#claims .tools")?.addEventListener("input", findClaims);

// Paper cannot be unfolded, so every finding is printed.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("#findings details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
});
