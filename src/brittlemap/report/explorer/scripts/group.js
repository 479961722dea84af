// One mode or cluster: its numbers, its typical sentences and its traces.

const strongestFirst = (list) => list.sort((a, b) => SORTS.get("p")(a) - SORTS.get("p")(b));

const success = () => (run.byPlan ? "Correct, slips aside" : "Correct");

/** The way up. From a list of matches it leads to the findings, and from below one, to that list. */
function crumbs(...rest) {
  const home = isSifted() && (chosen.group || chosen.trace)
    ? linkTo({ ...NO_TRACE, ...NO_GROUP }, run.mistakes.get(state.mistake) ?? "All matches") : linkTo({ ...NO_TRACE, ...NO_GROUP, ...NO_FILTERS, model: state.model }, state.view === "account" && !isCheck() ? "Lost points" : "Findings");
  return h("nav.row", { "aria-label": "Path" }, "‹", home, rest);
}

/** A link to a group, with its verdict for one model or for the chosen ones. */
function groupChip(group, also, model) {
  const { verdict, tag, rate, problems } = summary(group, model);
  return h(`button.chip.${verdict}.${group === chosen.group ? "current" : ""}`, {
    title: `${group.label}: ${percent(rate)} success on ${plural(problems, "problem")}`, onclick: () => openGroup(group, also),
  }, verdict && `${tag} · `, group.label);
}

function groupView(group) {
  if (group.kind === "hypothesis") {
    return [crumbs(), heading(group.label), h("p.quiet", null, "These are the traces of your hypothesis. Its test is in the table from bm.judge."), lists()];
  }
  const { verdict, tag } = summary(group);
  const examples = group.examples().slice(0, 4);
  const isMode = group.type === "mode";
  const typical = group.kind === "problem" ? "Typical questions" : isMode ? "Typical sentences" : "Sentences nearest its centre on the map";
  return [
    crumbs(group.parent && ["·", h("span.quiet", null, "part of"), linkTo(groupState(group.parent), group.parent.label)]),
    h("div.row", null, heading(group.label), !isCheck() && badge(tag || (isMode ? "not a finding" : "no star"), verdict)),
    group.kind === "problem" && h("p.quiet", null, "A kind of problem: it is read from the question and reference, and is the same for every model."),
    group.isShare && h("p.quiet", null, "Measured by share: a trace counts when much of it is made of such steps."),
    isCheck() ? checkTable(run.check.filter((row) => row.mode_id === group.id))
      : isMode ? modeNumbers(group) : clusterNumbers(group.row),
    group.kind !== "problem" && isMode && !isCheck() && run.cards.some((card) => card.topic === "models" && card.mode_id === group.id)
      && h("p.quiet", null, "The card that compares the models puts them all on the same problems, so its numbers differ from these."),
    isMode && run.byPlan && h("p.quiet", null, "A trace that fails only by a slip in arithmetic counts as correct in these numbers, but is listed below as failed."),
    examples.length > 0 && [
      h("h3", null, typical),
      h("ul", { id: "typical" }, examples.map((text) => h("li", null, typeset(shorten(text, 300))))),
    ],
    matchingGroups(),
    lists(),
  ];
}

function modeNumbers(mode) {
  const rows = modelRows(mode);
  if (rows.length !== 1) return modelTable(rows);
  const [row] = rows;
  const reading = [row.length, row.task, row.within].filter(Boolean).join("; ");
  return [
    numbers(
      [success(), percent(row.correct_rate), `against ${percent(row.baseline)} overall; 95% interval ${range(row.low, row.high)}`],
      row.held_out_rate != null && ["Held out", percent(row.held_out_rate), `on ${plural(row.held_out_problems, "problem")} set aside`],
      row.expected_rate != null && ["On new problems", percent(row.expected_rate), `expected; 95% interval ${range(row.expected_low, row.expected_high)}`],
      ["Problems", count(row.n_problems), row.failure_share != null
        && `with ${percent(row.failure_share)} of the ${run.byPlan ? "remaining failures" : "reasoning failures"}${row.correct_share == null ? "" : `, and ${percent(row.correct_share)} of the successes`}`],
      ["Adjusted p", permutedP(row.p_adjusted), [[row.p_length_adjusted, "adjusted for length"], [row.p_skill_adjusted, "within tasks"]]
        .filter(([p]) => p != null).map(([p, how]) => `${permutedP(p)} ${how}`).join("; ")],
      row.within_effect != null && ["On the same problem", `${signed(row.within_effect)} points`,
        `against other samples, on ${plural(row.within_problems, "problem")}`],
      row.first_error_rate != null && ["First errors", count(row.first_errors),
        `${percent(row.first_error_rate, 1)} of its steps; ${percent(row.first_error_baseline, 1)} of all steps`]),
    !row.reported && ["brittle", "robust"].includes(row.verdict)
      && h("p", { id: "overlap" }, `Tested alone it is ${row.verdict}. It is not one of the findings, which leave out a mode that overlaps a stronger one.`),
    reading && h("p", { id: "reading" }, `Tests for confounders: ${reading}.`),
    severalModels() && h("p.quiet", null, `The numbers are for ${row.model}. `, linkTo({ model: "" }, "Compare all models")),
  ];
}

function modelTable(rows) {
  const gap = (row) => (row.correct_rate ?? Infinity) - row.baseline;
  return [
    table("by-model", ["Model", success(), "Overall", "Problems", "Adj. p", "Finding"],
      [...rows].sort((a, b) => gap(a) - gap(b)).map((row) => [
        linkTo({ model: row.model }, row.model),
        [percent(row.correct_rate), meter(row.correct_rate, row.baseline, row.verdict)],
        percent(row.baseline), count(row.n_problems), permutedP(row.p_adjusted),
        row.reported ? badge(row.verdict) : DASH,
      ])),
    h("p.quiet", null, "Each row tests one model alone. Choose a model for the rest of its numbers."),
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
