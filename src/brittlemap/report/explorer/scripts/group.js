// The reading pane above the level of one trace: the findings, a mode, a cluster, and their traces.

const CARDS = 20;
const LENGTHS = new Map([
  ["beyond length", "It holds among traces of like length."],
  ["hard because long", "It is hard because long."],
  ["easy because short", "It is easy because short."],
  ["length not ruled out", "Length is not ruled out as its cause."],
]);
const ROLES = new Map([
  ["goes wrong here", "Errors start here: its steps hold the first error more often than other steps."],
  ["follows the mistake", "It is mostly a symptom: most of its wrong traces had gone wrong before it."],
  ["marks hard problems", "Its own steps are not shown to go wrong more than others: it marks hard problems."],
]);

const heading = (...content) => h("h2", { tabindex: -1 }, content);
const note = (text) => text && h("p.note", null, text);

function crumbs(...rest) {
  const home = h("button.link", { onclick: () => go({ ...NO_TRACE, ...NO_GROUP }) }, isSifted() ? "All matches" : "Findings");
  return h("nav.row", { "aria-label": "Path" }, "‹", home, rest);
}

const isSifted = () => Boolean(state.search || state.outcome || state.category || state.area);

function groupChip(group, also) {
  const current = group === chosen.group ? "current" : "";
  const { verdict, rate, problems } = summary(group);
  return h(`button.chip.${verdict}.${current}`, {
    title: `${percent(rate)} correct, ${plural(problems, "problem")}`, onclick: () => openGroup(group, also),
  }, group.label, verdict && ` · ${summary(group).tag}`);
}

function overview() {
  if (isSifted()) return [heading("Matching traces"), matchingGroups(), traceLists()];
  return [
    heading("Findings"),
    h("ul", { id: "findings" }, run.findings.map(finding)),
    furtherFindings(),
    h("p.quiet", { style: "margin-top: 10px" }, state.view === "modes"
      ? "A mode is a kind of step, found without looking at outcomes. Open one here or in the tree, or click a sentence on the map."
      : "The paper’s clusters group sentences as written, so they tend to be topics. A * is its uncorrected test, which counts every sentence as independent."),
    run.caveats.map(note),
    traceLists(),
  ];
}

function finding({ before, mode, model, after }) {
  const group = run.modes.get(mode);
  if (!group) return h("li", null, before);
  return h(`li.${before.startsWith("Robust") ? "robust" : "brittle"}`, null, before,
    h("button.link", { onclick: () => openGroup(group, { model }) }, group.label), after);
}

/** Table 3's modes that the findings do not put into words. */
function furtherFindings() {
  const named = new Set(run.findings.map(({ mode }) => mode));
  const further = [...run.modes.values()].filter((mode) => summary(mode).reported && !named.has(mode.id));
  const chips = h("div.row", { style: "margin-top: 8px" }, strongestFirst(further).map((mode) => groupChip(mode)));
  return further.length > 0 && h("details", { id: "further", open: further.length <= 3 },
    h("summary", null, `${plural(further.length, "other mode")} in Table 3`), chips);
}

const strongestFirst = (list) => list.sort((a, b) => SORTS.get("p")(a) - SORTS.get("p")(b));

function matchingGroups() {
  const words = searchWords();
  const found = strongestFirst([...groups().values()]
    .filter((group) => words.length && words.every((word) => group.label.toLowerCase().includes(word))));
  return found.length > 0 && [
    h("h3", null, `${plural(found.length, state.view.slice(0, -1))} by that name`, found.length > 12 && ", the strongest 12"),
    h("div.row", { id: "matching" }, found.slice(0, 12).map((group) => groupChip(group, { search: "" }))),
  ];
}

function groupView(group) {
  const { verdict, tag } = summary(group);
  const examples = group.examples().slice(0, 4);
  const isMode = group.type === "mode";
  return [
    crumbs(group.parent && ["·", h("span.quiet", null, "part of"),
      h("button.link", { onclick: () => openGroup(group.parent) }, group.parent.label)]),
    h("div.row", null, heading(group.label), badge(tag || (isMode ? "inconclusive" : "no star"), verdict)),
    isMode ? modeNumbers(group) : clusterNumbers(group.row),
    examples.length > 0 && [
      h("h3", null, isMode ? "Typical sentences" : "Sentences nearest its centre on the map"),
      h("ul", { id: "typical" }, examples.map((text) => h("li", null, shorten(text, 300)))),
    ],
    traceLists(),
  ];
}

function numbers(...tiles) {
  return h("dl.numbers", null, tiles.filter(Boolean).map(([name, value, detail]) =>
    h("div", null, h("dt", null, name), h("dd", null, value, h("small", null, detail)))));
}

function modeNumbers(mode) {
  const rows = modelRows(mode);
  if (rows.length !== 1) return modelTable(rows);
  const [row] = rows;
  const judged = row.verdict !== "inconclusive";
  const reading = [
    !judged && "It is not shown to differ from the overall rate, once all the modes tested are allowed for.",
    LENGTHS.get(row.length),
    ROLES.get(row.role),
    judged && !row.reported && "Table 3 leaves it out, since it adds nothing to a stronger finding.",
    row.stable === false && "It is unstable: it changes with the seed or the sample.",
    row.stable === true && "It is stable across seeds and samples.",
    mode.kind === "wording" && "It is defined by wording, which is weaker evidence of an operation.",
  ];
  return [
    numbers(
      ["Correct", percent(row.correct_rate), `against ${percent(row.baseline)} overall; 95% CI ${percent(row.low).replace("%", "")}–${percent(row.high)}`],
      ["Problems", count(row.n_problems), row.held_out_rate != null && `${percent(row.held_out_rate)} correct on held-out ones`],
      ["Adjusted p", pValue(row.p_adjusted), `${pValue(row.p_length_adjusted)} given length`],
      ["First errors", percent(row.first_error_rate, 1),
        `of its ${plural(row.steps_reached, "step")} reached; ${percent(row.first_error_baseline, 1)} of all`]),
    h("p", { id: "reading" }, reading.filter(Boolean).join(" ")),
    severalModels() && h("p.quiet", null, `The numbers are for ${row.model}. `,
      h("button.link", { onclick: () => go({ model: "" }) }, "Compare all models")),
  ];
}

function modelTable(rows) {
  const gap = (row) => (row.correct_rate ?? Infinity) - row.baseline;
  return [
    h("table", { id: "by-model" },
      h("thead", null, h("tr", null, ["Model", "Correct", "Overall", "Problems", "Adj. p", "Verdict"].map((name) => h("th", null, name)))),
      h("tbody", null, [...rows].sort((a, b) => gap(a) - gap(b)).map((row) => h("tr", null,
        h("td", { title: row.model }, h("button.link", { onclick: () => go({ model: row.model }) }, row.model)),
        h("td", null, percent(row.correct_rate), meter(row.correct_rate, row.baseline, row.verdict)),
        h("td", null, percent(row.baseline)),
        h("td", null, count(row.n_problems)),
        h("td", null, pValue(row.p_adjusted)),
        h("td", null, row.verdict === "inconclusive" ? DASH : badge(row.verdict)))))),
    h("p.quiet", null, "Every model is scored on the same problems: those on which several models take this kind of step. "
      + "Each verdict tests one model alone, so a shared weakness can count more models than are brittle here."),
  ];
}

function clusterNumbers(row) {
  return [
    numbers(
      ["Correct", percent(row.correctness), `of its sentences; ${percent(run.accuracy)} of all traces`],
      ["Sentences", count(row.sentences), severalModels() && "of all the models"],
      ["Problems", count(row.problems)],
      ["Fisher’s p", pValue(row.p), `one-sided; ${pValue(row.p_two_sided)} two-sided`]),
    h("p", { id: "reading" }, `The paper’s test is uncorrected, and takes these ${plural(row.sentences, "sentence")} of `
      + `${plural(row.problems, "problem")} as independent, so a star is weak evidence.`),
  ];
}

function traceLists() {
  const total = chosen.traces.length;
  const exporter = (format) => h("button.plain", {
    id: `export-${format}`, disabled: !total, title: `Save these ${plural(total, "trace")}`, onclick: () => exportTraces(format),
  }, `Export ${format.toUpperCase()}`);
  return [
    h("div.row", { id: "selection" },
      h("strong", { id: "count", role: "status" }, plural(total, "trace")),
      isFiltered() && h("span.quiet", null, "after filters"),
      state.area && h("button.chip", { title: "Drop the area", onclick: () => go({ area: "" }) }, "in an area of the map ×"),
      h("span.push"), exporter("csv"), exporter("jsonl")),
    note(run.sampling),
    h("div.columns", null, traceList("failed", "Failed"), traceList("successful", "Successful")),
  ];
}

function traceList(id, title) {
  const traces = chosen[id];
  const list = h("div", null, traces.slice(0, CARDS).map(card));
  const more = h("button.plain", {
    onclick: () => {
      const cards = traces.slice(list.children.length, list.children.length + 2 * CARDS).map(card);
      list.append(...cards);
      cards[0].focus();
      more.hidden = list.children.length === traces.length;
    },
  }, "Show more");
  return h("section", { id }, h("h3", null, `${title} · ${count(traces.length)}`), list,
    !traces.length && h("p.quiet", null, "None."), traces.length > CARDS && more);
}

/** A trace in brief, with the sentence that best says why it is listed. */
function card(trace) {
  const words = searchWords();
  const own = trace.sentences.filter(chosen.holds);
  const says = (how) => ({ text }) => words[how]((word) => text.toLowerCase().includes(word));
  const quote = (words.length ? own.find(says("every")) ?? own.find(says("some")) : undefined)
    ?? own.find(({ step }) => step === trace.step) ?? (chosen.group || state.area ? own[0] : own.at(-1));
  const isError = quote && quote.step === trace.step;
  return h("button.card", { "data-trace": trace.index, title: trace.trace_id, onclick: () => go(traceState(trace)) },
    h("span.clamp", null, marked(shorten(trace.task.question, 300))),
    quote && h(`span.clamp.quote.${isError ? "error" : ""}`, null, marked(shorten(quote.text, 300))),
    (trace.status !== "correct" || severalModels()) && h("span.row.quiet", null,
      trace.status !== "correct" && badge(trace.category ?? STATUSES.get(trace.status), trace.status),
      trace.step != null && h("span", null, isError ? "in this step" : `in step ${trace.step}`),
      severalModels() && h("span.push", null, shorten(trace.model, 40))));
}
