// The page's data, and what every other script uses. Text enters the document only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const { columns, keys, details } = data;
const byId = (id) => document.getElementById(id);
const figure = (count) => count.toLocaleString("en");
const signed = (number) => `${number > 0 ? "+" : ""}${number}`;
const isFigure = (name) => !/^(id|model|category)/.test(name);
const filters = data.filters.map((each) => ({ ...each, values: new Map(each.values) }));
const marks = filters.find((each) => each.name === "show").values;
const labelled = new Map(data.labelled);

// What a row is marked as, such as "worse" or "failed".
const marksOf = keys.map(() => []);
for (const [mark, rows] of marks) for (const row of rows) marksOf[row].push(mark);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

// A user's or a judge's text, which runs in its own direction.
function prose(tag, className, ...children) {
  return Object.assign(element(tag, `prose ${className}`, ...children), { dir: "auto" });
}

// What each run says of a row. Of the baseline's text, the data holds only what differs.
function versionsOf(row) {
  const [before, after] = details[row] ?? [];
  return { before: before?.text ? { ...before, text: { ...after?.text, ...before.text } } : before, after };
}

function download(name, type, lines) {
  const link = Object.assign(element("a"), { href: URL.createObjectURL(new Blob(lines, { type })), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
