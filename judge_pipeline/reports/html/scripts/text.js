// A row's text, whole: conversations as turns, and what changed since the baseline marked.

const STEP = /^\[(?:tool call|tool result|refusal|context|thinking)[ \d]*\] /gm;

// A part of a text, with the changed ranges in `tag`.
function marked({ text, ranges = [], tag }, start, end) {
  const nodes = [];
  for (const [from, to] of ranges.filter(([from, to]) => to > start && from < end)) {
    nodes.push(text.slice(start, Math.max(from, start)));
    nodes.push(element(tag, "", text.slice(Math.max(from, start), Math.min(to, end))));
    start = Math.min(to, end);
  }
  return [...nodes, text.slice(start, end)];
}

// Where each turn starts and ends. The text names each speaker in turn, but for one who speaks alone.
function turnsOf({ text, speakers }) {
  if (!text.startsWith(`${speakers[0]}: `)) return [{ who: speakers[0], start: 0, end: text.length }];
  const turns = [{ who: speakers[0], start: speakers[0].length + 2, end: text.length }];
  for (const who of speakers.slice(1)) {
    const at = text.indexOf(`\n\n${who}: `, turns.at(-1).start);
    if (at < 0) break;
    turns.at(-1).end = at;
    turns.push({ who, start: at + who.length + 4, end: text.length });
  }
  return turns;
}

// Tool calls and their results stand apart from what was said.
function turn(source, { who, start, end }) {
  const steps = [...source.text.slice(start, end).matchAll(STEP)].map((found) => start + found.index);
  const starts = steps[0] === start ? steps : [start, ...steps];
  const parts = starts.map((from, index) =>
    prose("div", steps.includes(from) ? "step" : "", marked(source, from, starts[index + 1] ?? end)),
  );
  return element("div", "turn", prose("b", "", who), parts);
}

function pane(title, source) {
  const { text, speakers } = source;
  let body = prose("div", "", marked(source, 0, text.length));
  if (!text) body = element("div", "quiet", "(empty)");
  else if (speakers?.length) body = turnsOf(source).map((each) => turn(source, each));
  return element("section", "pane", prose("h3", "", title), element("div", "text", body));
}

// One text of a row: once if it did not change, and else before and after.
function compared(title, before, after, note = "") {
  if (!before || !after) return pane(title, before ?? after);
  if (before.text === after.text) return pane(title + note, after);
  const [removed, added] = differences(before.text, after.text) ?? [];
  const unmarked = removed ? "" : " (too different to mark)";
  return element(
    "div",
    "panes",
    pane(`${title}, before`, { ...before, ranges: removed, tag: "del" }),
    pane(`${title}, after${unmarked}`, { ...after, ranges: added, tag: "ins" }),
  );
}

// Either run's text may be missing. `models` names the sides of a pair.
function textPanes(before, after, models = []) {
  const both = (pick) => [before, after].map((text) => text && pick(text));
  const given = (title, pick) => {
    const sources = both(pick);
    return sources.some((source) => source?.text) && element("div", "given", compared(title, ...sources));
  };
  const { outputs, references } = after ?? before;
  // A pair may have changed sides since the baseline.
  const crossed =
    before && after && outputs.length === 2 && outputs[0] !== outputs[1] &&
    (outputs[0] === before.outputs[1] || outputs[1] === before.outputs[0]);
  const sides = outputs.map((_, side) => {
    const title = outputs.length === 1 ? "Output" : `Output ${"AB"[side]}${models[side] ? ` (${models[side]})` : ""}`;
    const sources = both((text) => {
      const own = crossed && text === before ? 1 - side : side;
      return { text: text.outputs[own], speakers: text.speakers[own + 1] };
    });
    return compared(title, ...sources, ", unchanged");
  });
  return [
    given("Task", (text) => ({ text: text.task, speakers: text.speakers[0] })),
    given("Context", (text) => ({ text: text.context })),
    given(references.length > 1 ? "References" : "Reference", (text) => ({ text: text.references.join("\n\n") })),
    ...(before && after ? sides : [element("div", "panes", sides)]),
  ].filter(Boolean);
}
