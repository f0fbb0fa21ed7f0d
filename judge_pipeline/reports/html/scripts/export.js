// The rows of the view, as CSV.

const FORMULA = new RegExp(`^(?:${data.formula})`);

// Text that a spreadsheet would run as a formula gets a leading apostrophe, as in result files.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(FORMULA.test(value) ? "'" : "") + value.replaceAll('"', '""')}"`;
}

function exported(row) {
  const cells = new Map(Object.keys(columns).map((name) => [name, columns[name][row]]));
  cells.set("marks", marksOf[row].join(", "));
  const { before, after } = versionsOf(row);
  const text = (after ?? before)?.text;
  if (text) cells.set("task", text.task).set("context", text.context).set("reference", text.references.join("\n\n"));
  for (const [when, run] of [[" before", before], [columns.change ? " after" : "", after]].filter(([, run]) => run)) {
    run.text?.outputs.forEach((output, side) => cells.set(`output${data.run.pairwise ? ` ${"AB"[side]}` : ""}${when}`, output));
    const reasons = (run.grades ?? []).map(([name, score, reason]) => `${name} ${score}`.trim() + (reason && `: ${reason}`));
    cells.set(`reasons${when}`, reasons.join("\n")).set(`error${when}`, run.error);
  }
  return cells;
}

function exportView() {
  const rows = matchingRows(currentView()).map(exported);
  const names = [...new Set([...Object.keys(columns), ...rows.flatMap((cells) => [...cells.keys()])])];
  const lines = [names, ...rows.map((cells) => names.map((name) => cells.get(name)))];
  // Without the byte order mark, Excel would not read it as UTF-8.
  download(`${data.run.id}-rows.csv`, "text/csv", ["\ufeff", ...lines.map((line) => `${line.map(csvCell).join(",")}\r\n`)]);
}
