// Labelling: rows in a seeded random order, without the judge's scores or the models' names.

const CHOICES = data.run.pairwise ? { a: "A", b: "B", t: "tie" } : { p: "pass", f: "fail" };
// Labels belong to the dataset, so the report of another judge on the same file finds them too.
const STORAGE = `judge-pipeline labels ${data.run.dataset}`;
const queue = data.toLabel.map(([row, hash]) => ({ row, hash, key: keys[row] }));

const labels = {};
let queuePlace = 0;
let canStore = true;

// Some browsers and sandboxed frames give a page no storage. Labels then last until it is closed.
function withStorage(use) {
  try {
    if (canStore) use();
  } catch {
    canStore = false;
    byId("label-unsaved").hidden = false;
  }
}

function loadLabels() {
  withStorage(() => Object.assign(labels, JSON.parse(localStorage.getItem(STORAGE))));
}

// Another tab may have labelled since, so the labels are read again before each change.
function updateLabels(key, change) {
  loadLabels();
  labels[key] = { ...labels[key], ...change };
  withStorage(() => localStorage.setItem(STORAGE, JSON.stringify(labels)));
}

// The text, and the rubric's items without the judge's verdicts on them.
function toRead(row) {
  const { text, items = [] } = versionsOf(row).after;
  const rubric = items.map((item) => `${signed(item.points)}  ${item.text}`).join("\n");
  return [...textPanes(null, text), ...(rubric ? [pane("Rubric", { text: rubric })] : [])];
}

function drawLabelling() {
  const entry = queue[queuePlace];
  const { label, note = "" } = labels[entry?.key] ?? {};
  const done = queue.filter((each) => labels[each.key]?.label).length;
  const place = entry ? `Row ${figure(queuePlace + 1)} of ${figure(queue.length)}, ` : "";
  byId("label-count").textContent = `${place}${figure(done)} labelled`;
  byId("label-download").ariaDisabled = done === 0;
  const ending = [element("p", "", "That was the last row. Download the labels.")];
  byId("label-body").replaceChildren(...(entry ? toRead(entry.row) : ending));
  byId("label-body").scrollTop = 0;
  Object.assign(byId("label-note"), { value: note, disabled: !entry });
  for (const button of byId("label-choices").children) button.ariaPressed = button.value === label;
}

function stepLabelling(step) {
  queuePlace = Math.min(Math.max(queuePlace + step, 0), queue.length);
  drawLabelling();
}

// An empty label takes the row's label back.
function giveLabel(label) {
  if (queuePlace === queue.length) return;
  updateLabels(queue[queuePlace].key, { label });
  stepLabelling(label ? 1 : 0);
}

// JSON Lines, since the guard against formulas in a CSV would change the ids.
function downloadLabels() {
  loadLabels();
  const lines = queue.filter(({ key }) => labels[key]?.label).map(({ row, hash, key }) => {
    const [id, model, model_a, model_b] = ["id", "model", "model A", "model B"].map((name) => columns[name]?.[row]);
    const { label, note = "" } = labels[key];
    return `${JSON.stringify({ id, model, model_a, model_b, label, note, judged_text_hash: hash })}\n`;
  });
  if (lines.length) download("labels.jsonl", "application/jsonl", lines);
}

function onLabellingKey(event) {
  if (event.altKey || event.metaKey || event.ctrlKey) return;
  let action;
  if (event.target === byId("label-note")) {
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) action = () => byId("label-body").focus();
  } else if (Object.hasOwn(CHOICES, event.key.toLowerCase())) {
    if (!event.repeat) action = () => giveLabel(CHOICES[event.key.toLowerCase()]);
  } else {
    action = {
      ArrowLeft: () => stepLabelling(-1),
      ArrowRight: () => stepLabelling(1),
      Backspace: () => giveLabel(""),
      n: () => byId("label-note").focus(),
    }[event.key];
  }
  if (!action) return;
  event.preventDefault();
  action();
}

function setUpLabelling() {
  byId("label-start").hidden = queue.length === 0;
  for (const [key, value] of Object.entries(CHOICES)) {
    const button = Object.assign(element("button", "", `${value} `, element("kbd", "", key)), { value });
    button.onclick = () => giveLabel(value);
    byId("label-choices").append(button);
  }
  byId("label-start").onclick = () => {
    loadLabels();
    queuePlace = queue.findLastIndex(({ key }) => labels[key]?.label) + 1;
    drawLabelling();
    byId("labelling").showModal();
  };
  byId("label-note").oninput = (event) => updateLabels(queue[queuePlace].key, { note: event.target.value });
  byId("label-back").onclick = () => stepLabelling(-1);
  byId("label-skip").onclick = () => stepLabelling(1);
  byId("label-download").onclick = downloadLabels;
  byId("label-close").onclick = () => byId("labelling").close();
  byId("labelling").onkeydown = onLabellingKey;
}
