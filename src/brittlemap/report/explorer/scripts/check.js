// The page of a check: what became of each finding, and the problems that were fixed and broken.

const CHANGE_COLOURS = { improved: "robust", worsened: "brittle" };

const isBase = (trace) => trace.model === run.base;
const listsChanges = () => run.pairs.length > 0 && !state.every;
/** The comparison that is shown: that of the chosen checkpoint, or else of the last. */
const comparison = () => run.changes.find((row) => row.model === state.model) ?? run.changes.at(-1);

function checkTable(checked) {
  const rows = checked.filter((row) => row.model === comparison().model);
  return rows.length > 0 && [
    h("p.aside", null, `From ${run.base} to ${comparison().model}:`),
    table("checked", ["Mode or task", "Shared problems", "Before", "After", "Points (95% interval)", "Adj. p", "Change", "The finding, in the new log"], rows.map((row) => [
      run.modes.has(row.mode_id) ? linkTo(groupState(run.modes.get(row.mode_id)), row.label) : row.label,
      count(row.n_paired ?? 0), percent(row.before), [percent(row.after), meter(row.after, row.before, CHANGE_COLOURS[row.change] ?? "")],
      row.difference == null ? DASH : `${signed(row.difference)} (${signed(row.low)} to ${signed(row.high)})`, pValue(row.p_change),
      badge(row.change, CHANGE_COLOURS[row.change] ?? ""),
      row.finding ? `${row.holds ? "still" : "not shown"} ${row.verdict}: ${percent(row.correct_rate)} against ${percent(row.baseline)}` : "no earlier finding",
    ])),
    h("p.quiet", null, "The p-values are adjusted for the whole check and the intervals are not, so an interval may exclude zero although the change is not significant."),
  ];
}

/** The fixed and the broken problems of which either side is selected, each with the two traces that show the change.
 * Nearly each has a failed side and a correct one, so the outcome is that of the later side. */
function changedProblems() {
  const [{ model }, { base }] = [comparison(), run];
  const selected = new Set(sift(chosen.group?.traces() ?? run.traces, { ...state, model: "", outcome: "" }));
  const outcome = filters().get("outcome").options.find(({ value }) => value === state.outcome);
  return ["fixed", "broken"].map((change) => run.pairs.filter((row) => row.model === model && row.outcome === change).flatMap((row) => {
    const traces = (run.problems.get(row.problem_id) ?? []).filter((trace) => [base, model].includes(trace.model));
    const pick = (name, correct) => traces.find((trace) => trace.model === name && isCorrect(trace) === correct)
      ?? traces.find((trace) => trace.model === name);
    const [trace, beside] = [pick(base, change === "broken"), pick(model, change === "fixed")];
    const hasOutcome = () => !outcome || (outcome.isOfGrade ? traces : [beside]).some(outcome.test);
    return traces.some((own) => selected.has(own)) && hasOutcome() ? [{ ...row, traces, trace, beside }] : [];
  }));
}

function changeLists() {
  const [[fixed, broken], { model, n_problems: shared }] = [changedProblems(), comparison()];
  return [
    selectionBar(fixed.length + broken.length, "changed problem", [...fixed, ...broken].flatMap((item) => item.traces)),
    h("p.quiet", null, `${run.base} and ${model} share ${plural(shared, "problem")}. Two samples from the same model would also differ on some, so one problem proves nothing.`),
    h("div.columns", null, cardList("broken", "Broken", broken, changeCard), cardList("fixed", "Fixed", fixed, changeCard)),
  ];
}

function changeCard({ trace, beside, traces, before, after }) {
  const side = (own, rate) => (traces.length > 2 ? h("span", null, `${percent(rate)} correct`)
    : [outcomeBadge(own), h("span", null, typesetAnswer(shorten(own.answer, 40)))]);
  return h("button.card", { "data-trace": trace.index, title: trace.task.problem_id, onclick: () => go(pairState(trace, beside)) },
    briefQuestion(trace),
    h("span.row.quiet", null, side(trace, before), "→", side(beside, after)),
    [trace, beside].filter(hasMistake).map(briefMistake));
}
