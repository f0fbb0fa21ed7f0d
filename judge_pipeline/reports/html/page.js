// The table of rows. Only one page of it is in the document, and all text enters as text nodes.
"use strict";

const PAGE = 10;
const MOST_CHOICES = 200;
const { columns, panes, reasons } = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(`#rows ${selector}`);
const names = Object.keys(columns);
const isFigure = (name) => typeof columns[name][0] === "number";
const labels = names.filter((name) => !isFigure(name));
const collator = new Intl.Collator("en", { numeric: true });
const filters = new Map();

let order = columns.id.map((_, row) => row);
let matching = order;
let page = 0;
let searchable;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function cell(name, value) {
  if (!isFigure(name)) return element("td", "label", value);
  if (name !== "change") return element("td", "figure", value.toFixed(3));
  return element("td", `figure ${value < 0 ? "bad" : "good"}`, (value < 0 ? "" : "+") + value.toFixed(3));
}

function pane(pairs) {
  if (!pairs) return element("td", "reasons quiet", "Not in this page.");
  const parts = pairs.map(([label, text]) => element("div", "", element("b", "", label), " ", text));
  return element("td", "reasons", ...parts);
}

function draw() {
  const start = page * PAGE;
  const rows = matching.slice(start, start + PAGE);
  find("tbody").replaceChildren(
    ...rows.map((row) =>
      element(
        "tr",
        "",
        ...names.map((name) => cell(name, columns[name][row])),
        ...panes.map((_, index) => pane(reasons[row]?.[index])),
      ),
    ),
  );
  const [first, last, all] = [start + 1, start + rows.length, matching.length].map((n) => n.toLocaleString("en"));
  find("#count").textContent = rows.length ? `${first} to ${last} of ${all}` : "No row matches.";
  find("#previous").disabled = page === 0;
  find("#next").disabled = start + PAGE >= matching.length;
}

function textOf(row) {
  return [...labels.map((name) => columns[name][row]), ...(reasons[row]?.flat(2) ?? [])].join("\n").toLowerCase();
}

function refilter() {
  const wanted = find("#search").value.trim().toLowerCase();
  const tests = [...filters.values()].filter(Boolean);
  if (wanted) {
    searchable ??= columns.id.map((_, row) => textOf(row));
    tests.push((row) => searchable[row].includes(wanted));
  }
  matching = order.filter((row) => tests.every((test) => test(row)));
  page = 0;
  draw();
}

function sortBy(name, header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  let keys = columns[name];
  if (!isFigure(name)) {
    const ranks = new Map([...new Set(keys)].sort(collator.compare).map((text, rank) => [text, rank]));
    keys = keys.map((text) => ranks.get(text));
  }
  // Among equals, rows with explanations come first.
  order.sort((one, other) => sign * (keys[one] - keys[other]) || (other in reasons) - (one in reasons) || one - other);
  refilter();
}

function addFilter(name, anything, choices) {
  const select = element("select", "", ...[anything, ...choices.map(([text]) => text)].map((text) => new Option(text)));
  select.setAttribute("aria-label", name);
  select.onchange = () => {
    filters.set(name, choices[select.selectedIndex - 1]?.[1]);
    refilter();
  };
  find("#filters").append(select);
}

for (const name of names) {
  const button = element("button", "", name);
  const header = element("th", isFigure(name) ? "figure" : "", button);
  if (name === "change") header.setAttribute("aria-sort", "ascending");
  button.onclick = () => sortBy(name, header);
  find("thead tr").append(header);
}
find("thead tr").append(...panes.map((title) => element("th", "reasons", title)));

if (columns.change) {
  addFilter("direction", "Worse and better", [
    ["Worse", (row) => columns.change[row] < 0],
    ["Better", (row) => columns.change[row] >= 0],
  ]);
}
for (const name of labels.filter((name) => name !== "id")) {
  const values = [...new Set(columns[name])];
  if (values.length < 2 || values.length > MOST_CHOICES) continue;
  const choices = values.sort(collator.compare).map((value) => [value || "(none)", (row) => columns[name][row] === value]);
  addFilter(name, `Any ${name}`, choices);
}

find("#search").oninput = refilter;
for (const [id, step] of [["#previous", -1], ["#next", 1]]) {
  find(id).onclick = () => {
    page += step;
    draw();
    find("thead").scrollIntoView({ block: "nearest" });
  };
}
draw();
