// One row, opened whole.

// A table with a line for each entry of either run, and a column for each run that has the row.
function sideBySide(title, runs, entriesOf) {
  const lines = new Map();
  for (const [index, [, run]] of [...runs.entries()].reverse()) {
    const seen = new Map();
    for (const { key, heading, content } of entriesOf(run)) {
      seen.set(key, (seen.get(key) ?? 0) + 1);
      const place = `${seen.get(key)} ${key}`;
      if (!lines.has(place)) lines.set(place, { heading, cells: runs.map(() => "-") });
      lines.get(place).cells[index] = content;
    }
  }
  const cellOf = (content, index) => {
    const made = element("td", "", content);
    if (runs.length > 1) made.dataset.label = runs[index][0];
    return made;
  };
  const head = element("tr", "", element("th", "", title), runs.map(([when]) => element("th", "", runs.length > 1 && when)));
  const body = [...lines.values()].map(({ heading, cells }) => element("tr", "", element("td", "name", heading), cells.map(cellOf)));
  return body.length > 0 && element("table", "grades stacked", element("thead", "", head), element("tbody", "", body));
}

function gradesOf({ grades = [], error, warnings, winner, orders }) {
  const facts = {
    "not scored": error && prose("div", "bad", error),
    winner: winner && winner + (orders ? ` (${orders[0]} in the original order, ${orders[1]} when swapped)` : ""),
    warnings: warnings && prose("div", "warning", warnings),
  };
  return [
    ...Object.entries(facts).filter(([, content]) => content).map(([name, content]) => ({ key: `: ${name}`, heading: name, content })),
    ...grades.map(([name, score, reason]) => ({
      key: name,
      heading: prose("div", "", name),
      content: [prose("b", "", score), prose("div", "", reason)],
    })),
  ];
}

// An item with negative points is good where it is not met.
function itemsOf({ items = [] }) {
  return items.map(({ key, name, text, points, met }) => ({
    key,
    heading: [prose("div", "quiet", `${name} (${signed(points)})`), prose("div", "", text)],
    content: met.map((each, side) =>
      element("div", each === points > 0 ? "good" : "bad", (met.length > 1 ? `${"AB"[side]}: ` : "") + (each ? "met" : "not met")),
    ),
  }));
}

function rowBody(row) {
  const names = Object.keys(columns).filter((name) => name !== "id" && columns[name][row] !== "");
  const fact = (name) => {
    const value = columns[name][row];
    return element("span", "", element("span", "quiet", `${name} `), prose("b", "", isFigure(name) ? formatted(name, value) : value));
  };
  const facts = element("p", "facts", names.map(fact), marksOf[row].map(badge));
  const label = labelled.has(keys[row]) && element("p", "warning", labelled.get(keys[row]));
  if (!details[row]) return [facts, label, element("p", "warning", data.limit)];
  const { before, after } = versionsOf(row);
  const runs = Object.entries({ before, after }).filter(([, run]) => run);
  const lacking = runs.filter(([, run]) => !run.text).map(([when]) => (when === "before" ? "the baseline" : "this run"));
  const why = data.noText || `The text of ${lacking.join(" and ")} was not found. --keep-text stores a run's text.`;
  return [
    facts,
    label,
    lacking.length > 0 && element("p", "warning", why),
    ...(lacking.length < runs.length ? textPanes(before?.text, after?.text, (after ?? before).models) : []),
    sideBySide("criterion", runs, gradesOf),
    sideBySide("rubric item", runs, itemsOf),
  ];
}

let openedKey = null;

function drawRow(view, rows) {
  const dialog = byId("row");
  const row = keys.indexOf(view.get("row"));
  if (row < 0) {
    if (dialog.open) dialog.close();
    if (openedKey) byId("table").querySelector(`a[data-row="${openedKey}"]`)?.focus();
    openedKey = null;
    return;
  }
  const place = rows.indexOf(row);
  byId("row-title").textContent = columns.id[row];
  byId("row-place").textContent = place < 0 ? "" : `${figure(place + 1)} of ${figure(rows.length)}`;
  byId("row-previous").ariaDisabled = place <= 0;
  byId("row-next").ariaDisabled = place < 0 || place === rows.length - 1;
  byId("row-body").replaceChildren(...rowBody(row).filter(Boolean));
  if (!dialog.open) dialog.showModal();
  byId("row-body").scrollTop = 0;
  openedKey = keys[row];
}

// The table behind follows, so that closing the row returns to its line.
function stepRow(step) {
  const rows = matchingRows(currentView());
  const place = rows.indexOf(keys.indexOf(openedKey));
  const next = place + step;
  if (place < 0 || rows[next] === undefined) return;
  visit(addressWith({ row: keys[rows[next]], page: next >= PAGE && Math.floor(next / PAGE) + 1 }), true);
}

function setUpRow() {
  const close = (event) => {
    event.preventDefault();
    visit(addressWith({ row: "" }));
  };
  byId("row-previous").onclick = () => stepRow(-1);
  byId("row-next").onclick = () => stepRow(1);
  byId("row-close").onclick = byId("row").oncancel = close;
  byId("row").onkeydown = (event) => {
    if (event.key === "Escape") close(event);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !(event.altKey || event.metaKey || event.ctrlKey || event.shiftKey)) stepRow(step);
  };
}
