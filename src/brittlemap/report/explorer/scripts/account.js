// The account of lost points: a picture of stacked bars, and a table whose rows lead to their traces.

const SOURCES = new Map([
  ["check", "checked by calculation"], ["answer", "pattern in the answers"], ["habit", "habit of writing"],
  ["analyst", "model-labelled"], ["cause", "not reasoning"], ["none", "not explained"],
]);
const ROWS = 6; // of the table, until more are asked for

const sum = (rows, name) => rows.reduce((total, row) => total + row[name], 0);
const points = (value) => (value > 0 && value < 0.05 ? "<0.1" : fixed(value, 1));
const accountedModel = () => state.model || run.accuracies.keys().next().value;
const accountOf = (model, skill) => (skill ? run.account_by_skill : run.account).filter((row) => row.model === model && (!skill || row.skill === skill));
const rowState = (row) => ({ mistake: row.mistake_id, model: severalModels() ? row.model : "", skill: row.skill ?? "" });

/** The account of one model, or of one of its tasks. Several models share the picture. */
function accountView(skill = "") {
  const model = accountedModel();
  const rows = accountOf(model, skill);
  const lost = sum(rows, "points");
  const unexplained = sum(rows.filter((row) => row.source === "none"), "points");
  const bars = [...run.accuracies.keys()].map((name) => ({
    name: severalModels() && linkTo({ model: name }, name), rows: accountOf(name, skill), isCurrent: severalModels() && name === model,
  }));
  // A folder of an earlier release has no such card, and nor has a task, or one of many models.
  const [pooled, own] = [null, model].map((whose) => !skill && run.cards.find((card) => card.kind === "account" && card.model === whose));
  const opening = (card) => card && h("p.lede", null, h("strong.headline", null, card.headline), " ", card.evidence);
  const summed = () => h("p.lede", null, severalModels() ? model : "It", !rows.length ? " loses no points."
    : [` is ${percent(1 - lost / 100, 1)} correct. Its ${plural(sum(rows, "traces"), "failure")} cost `, h("strong", null, `${points(lost)} points`),
      unexplained ? [", of which ", h("strong", null, `${points(unexplained)} are not explained`), "."] : "."]);
  return h("div", { id: "account" },
    severalModels() ? [opening(pooled), stackedBars(bars), opening(own) || summed()] : [opening(own || pooled) || summed(), stackedBars(bars)],
    rows.length > 0 && accountTable(rows), h("p.quiet", null, (own || pooled)?.caveats?.join(" ")));
}

/** A bar of lost points for each model or task, all on one scale. A segment opens its traces. */
function stackedBars(bars) {
  const longest = Math.max(...bars.map(({ rows }) => sum(rows, "points")));
  const segment = (row) => h(`button.source-${row.source}`, {
    style: `width: ${(100 * row.points) / longest}%`, tabindex: -1, title: `${row.label}: ${points(row.points)} points`, onclick: () => go(rowState(row)),
  }, h("span", null, row.label));
  const used = new Set(bars.flatMap(({ rows }) => rows.map((row) => row.source)));
  return longest > 0 && [
    h("div.bars", null, bars.map(({ name, rows, detail, isCurrent }) => h(`div.${isCurrent ? "current" : ""}`, null,
      h("span.name", null, name), h("span.track", null, rows.map(segment)), h("span.total", { title: detail }, points(sum(rows, "points")))))),
    h("div.legend", null, [...SOURCES].filter(([source]) => used.has(source)).map(([source, name]) => h("span", null, h(`i.source-${source}`), name))),
  ];
}

function accountTable(rows) {
  const longest = Math.max(...rows.map((row) => row.points));
  const example = (row, i) => {
    const trace = findTrace(row.example_ids[i], row.model);
    return h("button.example", { disabled: !trace, title: "Open this trace", onclick: () => go({ ...rowState(row), ...traceState(trace) }) },
      row.source === "cause" ? row.examples[i] : typeset(row.examples[i])); // there the form is what is wrong
  };
  const small = rows.length > ROWS + 2 ? rows.slice(ROWS).filter((row) => row.source !== "none") : [];
  const unfold = ({ currentTarget }) => {
    const folded = currentTarget.closest("tbody").querySelectorAll("[hidden]");
    for (const row of folded) row.hidden = false;
    folded[0].querySelector(".link").focus();
    currentTarget.closest("tr").remove();
  };
  const more = h("tr", null, h("td", null, h("strong", null, points(sum(small, "points")))),
    h("td", null, h("button.plain", { onclick: unfold }, `Show ${small.length} smaller rows`)), h("td"), h("td"));
  return h("table.account", null,
    h("thead", null, h("tr", null, ["Points", "What goes wrong, and how that is known", "Examples", "Remedy"].map((name) => h("th", null, name)))),
    h("tbody", null, rows.map((row) => [row === small[0] && more, h("tr", { "data-mistake": row.mistake_id, hidden: small.includes(row) },
      h("td", null, h("strong", null, points(row.points)), h(`i.source-${row.source}`, { style: `width: ${(100 * row.points) / longest}%` })),
      h("td", null, linkTo(rowState(row), row.label), h("p.quiet", null, [plural(row.traces, "trace"), row.basis].filter(Boolean).join(" · "))),
      h("td", null, row.examples.map((_, i) => example(row, i))),
      h("td", null, row.remedy && [badge(row.remedy, "remedy"), " "], row.advice))])));
}

/** The row that is open, above its traces. */
function accountRow() {
  const rows = (state.skill ? run.account_by_skill : run.account).filter((row) => row.mistake_id === state.mistake
    && (!state.model || row.model === state.model) && (!state.skill || row.skill === state.skill));
  return rows.length === 1 ? h("p.lede", null, h("strong", null, `${points(rows[0].points)} points`), state.skill && ` of ${state.skill}`, rows[0].basis && ` · ${rows[0].basis}`, ". ", rows[0].advice)
    : h("div.row.lede", null, rows.map((row) => h("button.chip", { onclick: () => go(rowState(row)) }, `${row.model}: ${points(row.points)} points`)));
}

function taskAccounts() {
  const model = accountedModel();
  const bars = run.by_skill.filter((row) => row.model === model).sort((a, b) => a.correct_rate - b.correct_rate).map((row) => ({
    name: [linkTo({ skill: row.skill }, row.skill), h("span.quiet", null, ` ${percent(row.correct_rate)} correct (${range(row.low, row.high)})`)],
    rows: accountOf(model, row.skill), detail: plural(row.problems, "problem"),
  }));
  return bars.length > 1 && h("div", { id: "skills" },
    h("h3", null, `By task${severalModels() ? `, for ${model}` : ""}`),
    h("p.quiet", null, "Points lost by each task, out of 100, and its accuracy with a 95% confidence interval."), stackedBars(bars));
}
