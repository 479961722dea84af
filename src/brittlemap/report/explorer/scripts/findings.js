// The first view: the account, and then the findings as cards. Their words are the run's own.

function overview() {
  if (state.mistake) return [crumbs(), heading(run.mistakes.get(state.mistake)), !isCheck() && accountRow(), lists()];
  if (isSifted("skill")) return [crumbs(), heading("Matching traces"), matchingGroups(), lists()];
  if (state.skill) return [crumbs(), heading(state.skill), !isCheck() && accountView(state.skill), lists()];
  const whose = isCheck() ? comparison().model : state.model;
  const cards = run.cards.filter(({ kind, model }) => kind !== "account" && (!whose || !model || model === whose));
  const under = (topics) => [...run.headings].filter(([topic]) => topics(topic)).map(([topic, title]) => {
    const own = cards.filter((card) => card.topic === topic);
    return own.length > 0 && h("div.findings", null, h("h3", null, title), own.map(findingCard));
  });
  if (isCheck()) return [heading(run.title), h("div.columns.split", null, h("div", null, under(() => true)), h("div", null, lists()))];
  if (state.view === "account") return [heading(run.title), accountView(), taskAccounts(), under(() => true), furtherFindings(), lists()];
  return [
    heading("Where do the failures gather?"),
    run.caveats.map((text) => note(text)),
    state.view === "clusters" ? h("p.quiet.aside", null,
      "The paper’s clusters group sentences as written, so they tend to be topics. A * means p < 0.05 by its test, which is uncorrected and treats sentences as independent.")
      : [under((topic) => ["problem", "trace", "models"].includes(topic)), furtherFindings(),
        h("p.quiet.aside", null, "A mode is a kind of problem or step. The tree marks only distinct findings as “brittle” (fails more) or “robust” (fails less). A mode that overlaps one may have a small p too, without being a separate weakness.")],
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
    card.examples.map((text) => h("blockquote", null, typeset(text))),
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
