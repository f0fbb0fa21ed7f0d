// The view: which rows are shown, in what order. It lives in the address alone, and the page is drawn from there.

const collator = new Intl.Collator("en", { numeric: true });
const labelColumns = Object.keys(columns).filter((name) => !isFigure(name));
const currentView = () => new URLSearchParams(location.hash.slice(1));

// The address of this view with some keys changed. An empty value removes its key.
function addressWith(changes) {
  const view = currentView();
  for (const [key, value] of [...view]) if (!value) view.delete(key);
  for (const [key, value] of Object.entries(changes)) value ? view.set(key, value) : view.delete(key);
  return `#${view}`;
}

function visit(address, replace = false) {
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  draw();
}

// Whether a row's own words match. The names of criteria and the page's wording are not among them.
function holds(row, pattern) {
  const test = (text) => text && pattern.test(text);
  const inText = (text) => test(text.task) || test(text.context) || text.outputs?.some(test) || text.references?.some(test);
  const inRun = (run) =>
    run &&
    ((run.text && inText(run.text)) ||
      test(run.error) ||
      run.grades?.some((grade) => test(grade[2])) ||
      run.items?.some((item) => test(item.text)));
  return labelColumns.some((name) => test(columns[name][row])) || details[row]?.some(inRun);
}

// Rows without a value come last in both directions.
function sorted(rows, sort) {
  const [name, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
  if (!Object.hasOwn(columns, name)) return rows;
  const values = columns[name];
  const compare = isFigure(name) ? (one, other) => one - other : collator.compare;
  const lacks = (row) => values[row] === null;
  return rows.sort((one, other) => lacks(one) - lacks(other) || sign * compare(values[one], values[other]));
}

let lastSelection = {};

function matchingRows(view) {
  const asked = JSON.stringify(["q", "sort", ...filters.map((each) => each.key)].map((key) => view.get(key)));
  if (asked === lastSelection.asked) return lastSelection.rows;
  let rows = keys.map((_, row) => row);
  for (const { key, values } of filters.filter((each) => view.get(each.key))) {
    const members = new Set(values.get(view.get(key)));
    rows = rows.filter((row) => members.has(row));
  }
  const words = view.get("q")?.trim();
  if (words) {
    const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
    rows = rows.filter((row) => holds(row, pattern));
  }
  lastSelection = { asked, rows: sorted(rows, view.get("sort") ?? "") };
  return lastSelection.rows;
}
