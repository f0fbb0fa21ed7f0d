// The table of rows and its controls. Only one page of rows is in the document.

const PAGE = 20;
const MOST_CHOICES = 1000;
const EXCERPT = 300;
const TONES = { worse: "bad", better: "good", added: "main", removed: "quiet" };

const narrow = (changes, replace) => visit(addressWith({ ...changes, page: "", row: "" }), replace);
const badge = (mark) => element("span", `badge ${TONES[mark] ?? "warning"}`, mark);

function formatted(name, value) {
  if (value === null) return "-";
  return (name === "change" && value > 0 ? "+" : "") + value.toFixed(3);
}

function cell(name, row) {
  const value = columns[name][row];
  if (name === "id") {
    const link = Object.assign(prose("a", "", value || "(no id)"), { href: addressWith({ row: keys[row] }) });
    link.dataset.row = keys[row];
    const others = marksOf[row].filter((mark) => mark !== "worse" && mark !== "better");
    return element("td", "label name", link, others.map(badge));
  }
  const tone = name === "change" && value ? (value < 0 ? "bad" : "good") : "";
  const made = isFigure(name) ? element("td", `figure ${tone}`, formatted(name, value)) : prose("td", "label", value);
  made.dataset.label = name;
  return made;
}

// The start of the task or of its last turn, and of what this run's judge said.
function glimpse(row) {
  if (!details[row]) return element("td", "glimpse quiet", "Past the page's limit.");
  const { before, after } = versionsOf(row);
  const { text, error, grades = [] } = after ?? before;
  const said = error ?? grades.map((grade) => grade[2]).join(" ");
  const line = (words, tone) => words?.trim() && prose("div", tone, words.slice(0, EXCERPT));
  const speakers = text?.speakers[0];
  const asked = speakers?.length ? text.task.slice(turnsOf({ text: text.task, speakers }).at(-1).start) : text?.task;
  return element("td", "glimpse", line(asked, ""), line(said, text ? "quiet" : ""));
}

function pageOf(view, rows) {
  const last = Math.max(Math.ceil(rows.length / PAGE), 1);
  return { last, page: Math.min(Math.max(parseInt(view.get("page")) || 1, 1), last) };
}

function drawTable(view, rows) {
  const { page, last } = pageOf(view, rows);
  const start = (page - 1) * PAGE;
  const shown = rows.slice(start, start + PAGE);
  const line = (row) => element("tr", "", Object.keys(columns).map((name) => cell(name, row)), glimpse(row));
  byId("table").tBodies[0].replaceChildren(...shown.map(line));
  const range = `${figure(start + 1)} to ${figure(start + shown.length)} of ${figure(rows.length)}`;
  byId("count").textContent = rows.length ? range : "No row matches.";
  // A button that was really disabled would lose the keyboard's focus.
  byId("previous").ariaDisabled = page === 1;
  byId("next").ariaDisabled = page === last;
}

function drawControls(view) {
  if (byId("search").value !== (view.get("q") ?? "")) byId("search").value = view.get("q") ?? "";
  for (const button of byId("marks").children) {
    const chosen = button.value === (view.get("show") ?? "");
    Object.assign(button, { ariaPressed: chosen, hidden: !chosen && marks.get(button.value)?.length === 0 });
  }
  for (const { select, key, offered } of filters.filter((each) => each.select)) {
    const value = view.get(key) ?? "";
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
    select.parentNode.hidden = !offered && !value;
  }
  const sort = view.get("sort") ?? (columns.change ? "change" : "score");
  for (const header of byId("table").querySelectorAll("th:has(button)")) {
    header.ariaSort = { [header.textContent]: "ascending", [`-${header.textContent}`]: "descending" }[sort] ?? null;
  }
  byId("clear").hidden = !["q", ...filters.map((each) => each.key)].some((key) => view.get(key));
}

function addMarks() {
  for (const [value, rows] of [["", keys], ...marks]) {
    const button = Object.assign(element("button", "", `${value || "all"} `, element("b", "", figure(rows.length))), { value });
    button.onclick = () => narrow({ show: value });
    byId("marks").append(button);
  }
}

function addSelect(filter) {
  const values = [...filter.values.keys()].slice(0, MOST_CHOICES).sort(collator.compare);
  filter.select = element("select", "", new Option("any", ""), values.map((value) => new Option(value, value)));
  filter.select.ariaLabel = filter.name;
  filter.select.onchange = () => narrow({ [filter.key]: filter.select.value });
  byId("filters").append(element("label", "", prose("span", "quiet", filter.name), filter.select));
}

function addHeader(name) {
  const header = element("th", isFigure(name) ? "figure" : "", element("button", "", name));
  header.firstChild.onclick = () => narrow({ sort: header.ariaSort === "ascending" ? `-${name}` : name });
  byId("table").tHead.rows[0].append(header);
}

function turnPage(step) {
  const view = currentView();
  const { page, last } = pageOf(view, matchingRows(view));
  if (page + step >= 1 && page + step <= last) visit(addressWith({ page: page + step > 1 && page + step }));
}

function setUpTable() {
  addMarks();
  filters.filter((each) => each.name !== "show").forEach(addSelect);
  Object.keys(columns).forEach(addHeader);
  byId("table").tHead.rows[0].append(element("th", "glimpse", data.noText ? "reason" : "task and reason"));
  byId("limit").textContent = data.limit;
  // One step back undoes a whole search, and not one letter of it.
  byId("search").oninput = (event) => narrow({ q: event.target.value }, currentView().has("q"));
  byId("previous").onclick = () => turnPage(-1);
  byId("next").onclick = () => turnPage(1);
  byId("clear").onclick = () => {
    visit("#");
    byId("search").focus();
  };
  byId("table").tBodies[0].onclick = (event) => {
    const link = event.target.closest("tr").querySelector("a");
    if (event.ctrlKey || event.metaKey || (event.target !== link && String(getSelection()))) return;
    event.preventDefault();
    visit(link.getAttribute("href"));
  };
}
