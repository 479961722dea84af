// The selected traces as two lists of cards, side by side.

const CARDS = 20;
const LONG_QUESTION = 400; // characters

const lists = () => (listsChanges() ? changeLists() : traceLists());
const outcomeName = (trace) =>
  (trace.cause && trace.cause !== "reasoning" ? run.causes.get(trace.cause) : STATUSES.get(trace.status));
const outcomeBadge = (trace, name = outcomeName(trace)) =>
  badge(name, isCorrect(trace) ? "correct" : trace.cause === "reasoning" ? "wrong" : "");

const sentencesOf = (text) => text.split(/(?<=[.?!:。？！])\s+|\n+/).map((part) => part.trim()).filter(Boolean);

/** For each task, the instructions that most of its questions share. */
const boilerplate = lazy(() => new Map([...grouped(run.traces, (trace) => trace.skill)].map(([skill, traces]) => {
  const questions = [...new Set(traces.map((trace) => trace.task.question))].slice(0, 40);
  const uses = grouped(questions.flatMap((question) => [...new Set(sentencesOf(question))]), (text) => text);
  return [skill, new Set([...uses].filter(([, own]) => own.length > Math.max(2, 0.6 * questions.length)).map(([text]) => text))];
})));

/** What sets a question apart. A long one is shown from what it asks. */
function briefQuestion({ skill, task: { question } }) {
  const own = sentencesOf(question).filter((text) => !boilerplate().get(skill).has(text));
  const asked = own.join(" ").length > LONG_QUESTION ? own.findLastIndex((text) => /[?？]$|^(find|determine|compute|what|which|how)\b/i.test(text)) : 0;
  return h("span.clamp", null, asked > 0 && "… ", typeset(shorten(own.slice(Math.max(asked, 0)).join(" ") || question, 400)));
}

const briefMistake = (trace) => h("span.mistake", null, !state.mistake && h("strong", null, run.mistakes.get(trace.mistake_id), ": "), typeset(trace.evidence ?? ""));

function selectionBar(total, noun, traces) {
  const exporter = (format) => h("button.plain", {
    id: `export-${format}`, disabled: !traces.length, title: `Save ${plural(traces.length, "trace")}`,
    onclick: () => exportTraces(traces, format),
  }, `Export ${format.toUpperCase()}`);
  return [
    h("div.row", { id: "selection" },
      h("strong", { id: "count", role: "status" }, plural(total, noun)),
      matchesOutside() || (isFiltered() && h("span.quiet", null, "after filters")),
      state.area && h("button.chip", { title: "Drop the area", onclick: () => go(NO_AREA) }, "in an area of the map ×"),
      run.pairs.length > 0 && linkTo({ every: state.every ? "" : "1" }, state.every ? "Show what changed" : "Show all traces"),
      h("span.push"), exporter("csv"), exporter("jsonl")),
    holdsSample() && note(`To stay quick, this page holds ${count(run.problems.size)} of the run's ${plural(run.allProblems, "problem")}, `
      + `${isCheck() ? "the broken and the fixed ones first" : "drawn at random"}, with all of their traces. The map, lists, search and export cover those. All other numbers are the whole run's.`),
  ];
}

function traceLists() {
  const { group, failed, successful } = chosen;
  const other = group?.byModel?.length && !isCheck() ? failed.filter((trace) => trace.cause !== "reasoning").length : 0;
  return [
    selectionBar(chosen.traces.length, "trace", [...failed, ...successful]),
    other > 0 && h("p.quiet", null, `${count(other)} of the failed ones did not fail in reasoning. They come last, and the numbers above leave them out.`),
    failed.length && !successful.length && !group ? cardList("failed", "Failed", failed, traceCard)
      : h("div.columns", null, cardList("failed", "Failed", failed, traceCard), cardList("successful", "Successful", successful, traceCard)),
  ];
}

/** The first cards of a list, and more on request. It stays as long as it was when it was left. */
function cardList(id, title, items, card) {
  const place = pane.place();
  const left = items.findIndex((item) => (item.trace ?? item) === pane.left);
  place[id] = Math.max(place[id] ?? CARDS, left + 1);
  const list = h("div.cards", null, items.slice(0, place[id]).map(card));
  const more = h("button.plain", {
    onclick: () => {
      const cards = items.slice(place[id], (place[id] += 2 * CARDS)).map(card);
      list.append(...cards);
      cards[0].focus();
      more.hidden = place[id] >= items.length;
    },
  }, "Show more");
  return h("section", { id }, h("h3", null, `${title} · ${count(items.length)}`), list,
    !items.length && h("p.quiet", null, "None."), items.length > place[id] && more);
}

/** A trace in brief, with the sentence that best says why it is listed. */
function traceCard(trace) {
  const [own, words, marked] = [trace.sentences.filter(chosen.holds), searchWords(), markedStep(trace)];
  const steps = trace.steps.map((text, step) => ({ text, step }));
  const quotable = chosen.stepwise || state.area ? own : steps;
  const found = (how) => [...quotable, { text: trace.explanation ?? "" }].find(({ text }) => says(text, how, words));
  const quote = found("every") ?? found("some") ?? quotable.find(({ step }) => step === marked) ?? (quotable === own ? own[0] : steps.at(-1));
  const isEstimate = marked != null && trace.mistake_step == null && !isChecked(trace, marked);
  const isError = marked != null && quote?.step === marked;
  const facts = [
    !isCorrect(trace) && [outcomeBadge(trace), trace.answer && trace.source !== "answer" && h("span", null, typesetAnswer(shorten(trace.answer, 40)), trace.task.gold && [", gold ", typesetAnswer(shorten(trace.task.gold, 40))])],
    trace.doubt && badge("Doubtful gold", "doubt"),
    trace.disputed && trace.cause !== "grade" && badge(run.causes.get("grade"), "doubt"),
    marked != null && h("span", null, `· ${isEstimate ? "perhaps " : ""}in ${isError ? "this step" : `step ${marked}`}`),
    trace.steps.length > LONG && h("span", null, `(${plural(trace.steps.length, "step")})`),
    severalModels() && !state.model && h("span.push", null, shorten(trace.model, 40)),
  ];
  return h("button.card", { "data-trace": trace.index, title: trace.trace_id, onclick: () => go(traceState(trace)) },
    briefQuestion(trace),
    quote && h(`span.clamp.quote.${isError ? "error" : ""}.${isError && isEstimate ? "estimate" : ""}`, null, typeset(shorten(quote.text, 400))),
    hasMistake(trace) && briefMistake(trace),
    facts.some(Boolean) && h("span.row.quiet", null, facts));
}
