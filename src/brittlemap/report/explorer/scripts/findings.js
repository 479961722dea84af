// The first view: the findings as cards. Their words are the run's own, and are shown as they are.

function overview() {
  if (isSifted()) return [crumbs(), heading("Matching traces"), matchingGroups(), lists()];
  const cards = run.cards.filter(({ model }) => !state.model || !model || model === state.model);
  const [opening, ...rest] = [...run.headings].map(([topic, title]) => {
    const own = cards.filter((card) => card.topic === topic);
    return own.length > 0 && h("div.findings", null, h("h3", null, title), own.map(findingCard));
  });
  if (isCheck()) {
    return [heading(run.title), opening, checkTable(run.checked.filter((row) => row.reported)), h("div.split", null, h("div", null, rest, doubts()), h("div", null, lists()))];
  }
  return [
    heading(run.title),
    !run.cards.length && note("The findings of this run have not been put into words yet. Its modes are in the tree."),
    run.caveats.map((text) => note(text)),
    opening, rest, furtherFindings(), doubts(), skillTable(),
    state.view === "clusters" && h("p.quiet.aside", null,
      "The paper’s clusters group sentences as written, so they tend to be topics. A * is its uncorrected test, which counts every sentence as independent."),
    lists(),
  ];
}

function findingCard(card) {
  const model = run.accuracies.has(card.model) && severalModels() ? card.model : "";
  const mode = run.modes.get(card.mode_id);
  const target = mode ? { ...groupState(mode), model } : run.causes.has(card.cause) && { cause: card.cause, model };
  const footnote = [card.small_print, ...card.caveats].join(" ").trim();
  return h(`article.finding.${card.verdict ?? ""}.${card.topic}`, null,
    h("p.headline", null, target ? linkTo(target, card.headline) : card.headline),
    card.examples.map((text) => h("blockquote", null, text)),
    card.evidence && h("p.evident", null, card.evidence,
      card.rate != null && card.baseline != null && card.topic !== "overview" && meter(card.rate, card.baseline, card.verdict ?? "")),
    card.advice && h("p.advice", null, h("strong", null, "Next: "), card.advice),
    footnote && h("p.quiet", null, footnote));
}

/** The reported modes that have no card. */
function furtherFindings() {
  const named = new Set(run.cards.map((card) => card.mode_id));
  const further = [...run.modes.values()].filter((mode) => summary(mode).reported && !named.has(mode.id));
  return further.length > 0 && [
    h("h3", null, named.size > 1 ? "Other modes that stand out" : "Modes that stand out"),
    h("div.row", { id: "further" }, strongestFirst(further).map((mode) => groupChip(mode))),
  ];
}

/** Traces whose grade may be wrong. */
function doubts() {
  const found = filters().get("outcome").options.filter(({ value }) => ["disputed", "doubtful"].includes(value))
    .map((option) => [option, sift(run.traces).filter(option.test).length]).filter(([, traces]) => traces);
  return found.length > 0 && [
    h("h3", null, "Grades to look at"),
    h("div.row", { id: "doubts" }, found.map(([{ value, text }, traces]) =>
      h("button.chip", { onclick: () => go({ outcome: value, every: isCheck() ? "1" : "" }) }, `${text} · ${plural(traces, "trace")}`))),
  ];
}

function skillTable() {
  const bySkill = grouped(run.skills.filter((row) => !state.model || row.model === state.model), (row) => row.skill);
  const overall = run.accuracies.get(state.model) ?? run.accuracy;
  const rows = [...bySkill].map(([skill, own]) => ({ skill, own, rate: mean(own.map((row) => row.correct_rate)) }));
  const pooled = severalModels() && !state.model;
  return rows.length > 1 && h("details", { open: rows.length <= 15 }, h("summary", null, `Accuracy on each of the ${rows.length} tasks`),
    table("skills", ["Task", "Problems", "Correct", pooled ? "Over the models" : "95% interval"],
      rows.sort((a, b) => a.rate - b.rate).map(({ skill, own, rate }) => {
        const rates = own.map((row) => row.correct_rate);
        return [
          linkTo({ skill }, skill), count(Math.max(...own.map((row) => row.problems))), [percent(rate), meter(rate, overall, "")],
          pooled ? range(Math.min(...rates), Math.max(...rates)) : range(own[0].low, own[0].high),
        ];
      })));
}
