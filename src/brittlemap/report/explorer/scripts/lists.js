// The selected traces as two lists of cards, side by side.

const CARDS = 20;

const lists = () => (listsChanges() ? changeLists() : traceLists());
const outcomeName = (trace) =>
  (trace.cause && trace.cause !== "reasoning" ? run.causes.get(trace.cause) : run.statuses.get(trace.status));
const outcomeBadge = (trace, name = outcomeName(trace)) =>
  badge(name, isCorrect(trace) ? "correct" : trace.cause === "reasoning" ? "wrong" : "");

/** For each task, the length of the instructions that all of its questions open with. */
const openings = lazy(() => new Map([...grouped(run.traces, (trace) => trace.skill)].map(([skill, traces]) => {
  const questions = traces.map((trace) => trace.task.question).sort();
  const [first, last] = [questions[0], questions.at(-1)];
  let shared = 0;
  while (shared < first.length && first[shared] === last[shared]) shared++;
  return [skill, first === last ? 0 : first.slice(0, shared).search(/\S*$/)];
})));

function briefQuestion({ skill, task: { question } }) {
  const shared = openings().get(skill);
  return h("span.clamp", null, marked(shorten(shared > 30 ? `… ${question.slice(shared)}` : question, 300)));
}

function selectionBar(total, noun, traces) {
  const exporter = (format) => h("button.plain", {
    id: `export-${format}`, disabled: !traces.length, title: `Save ${plural(traces.length, "trace")}`,
    onclick: () => exportTraces(traces, format),
  }, `Export ${format.toUpperCase()}`);
  return [
    h("div.row", { id: "selection" },
      h("strong", { id: "count", role: "status" }, plural(total, noun)),
      matchesOutside() || (isFiltered() && h("span.quiet", null, "after filters")),
      state.area && h("button.chip", { title: "Drop the area", onclick: () => go({ area: "" }) }, "in an area of the map ×"),
      run.pairs.length > 0 && linkTo({ every: state.every ? "" : "1" }, state.every ? "Show what changed" : "Show all traces"),
      h("span.push"), exporter("csv"), exporter("jsonl")),
    holdsSample() && note(`To stay quick, this page holds ${count(run.problems.size)} of the run's ${plural(run.allProblems, "problem")}, drawn at random, `
      + "with all of their traces. The map, lists, search and export cover those. The findings and the numbers of modes and clusters are the whole run's."),
  ];
}

function traceLists() {
  const { group, failed, successful } = chosen;
  const other = group?.byModel?.length && !isCheck() ? failed.filter((trace) => trace.cause !== "reasoning").length : 0;
  return [
    selectionBar(chosen.traces.length, "trace", [...failed, ...successful]),
    other > 0 && h("p.quiet", null, `${count(other)} of the failed ones did not fail in reasoning. They come last, and the numbers above leave them out.`),
    h("div.columns", null, cardList("failed", "Failed", failed, traceCard), cardList("successful", "Successful", successful, traceCard)),
  ];
}

/** The first cards of a list, and more on request. It stays as long as it was when it was left. */
function cardList(id, title, items, card) {
  const place = pane.place();
  const left = items.findIndex((item) => (item.trace ?? item) === pane.left);
  place[id] = Math.max(place[id] ?? CARDS, left + 1);
  const list = h("div", null, items.slice(0, place[id]).map(card));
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
  const [own, words, blamed] = [trace.sentences.filter(chosen.holds), searchWords(), blamedStep(trace)];
  const found = (how) => [...own, { text: trace.explanation ?? "" }].find(({ text }) => says(text, how, words));
  const quote = found("every") ?? found("some") ?? own.find(({ step }) => step === blamed)
    ?? (chosen.stepwise || state.area ? own[0] : own.at(-1));
  const isError = blamed != null && quote?.step === blamed;
  const facts = [
    !isCorrect(trace) && outcomeBadge(trace, (blamed != null && trace.category) || undefined),
    trace.doubt && badge("Doubtful gold", "doubt"),
    trace.disputed && trace.cause !== "grade" && badge(run.causes.get("grade"), "doubt"),
    blamed != null && h("span", null, isError ? "in this step" : `in step ${blamed}`),
    trace.steps.length > LONG && h("span", null, `(${plural(trace.steps.length, "step")})`),
    severalModels() && !state.model && h("span.push", null, shorten(trace.model, 40)),
  ];
  return h("button.card", { "data-trace": trace.index, title: trace.trace_id, onclick: () => go(traceState(trace)) },
    briefQuestion(trace),
    quote && h(`span.clamp.quote.${isError ? "error" : ""}`, null, marked(shorten(quote.text, 300))),
    facts.some(Boolean) && h("span.row.quiet", null, facts));
}
