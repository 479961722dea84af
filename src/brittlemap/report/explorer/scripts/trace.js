// One trace, or two of one problem side by side: the question, the steps and the reference.

const CALCULATOR_NOTE = /<<[\d\s.,+\-*/()]+=[\d\s.,\-/e]+>>/g; // GSM8K's, which repeat the text

/** The views of the list that the open trace is in, and its place there. One that is not listed stands in for its problem. */
function whereListed() {
  const both = listsChanges() ? changedProblems()
    : [chosen.failed, chosen.successful].map((list) => list.map((trace) => ({ trace })));
  const { problem_id: problem } = chosen.trace.task;
  for (const test of [({ trace }) => trace === chosen.trace, ({ trace }) => trace.task.problem_id === problem]) {
    const list = both.find((items) => items.some(test));
    if (list) return { list, place: list.findIndex(test) };
  }
  return { list: both.find((items) => items.length) ?? [], place: -1 };
}

function turn(offset) {
  const { list, place } = whereListed();
  const next = list[place + offset];
  if (next) go(next.beside ? pairState(next.trace, next.beside) : traceState(next.trace), true);
}

function traceView(trace, beside) {
  const { question, gold, reference, problem_id: problem } = trace.task;
  const { list, place } = whereListed();
  const turner = (offset, text, key) => h("button.plain", {
    "data-key": text, title: `Key: ${key}`, disabled: !list[place + offset], onclick: () => turn(offset),
  }, text);
  return [
    crumbs(
      chosen.group && ["‹", linkTo(NO_TRACE, chosen.group.label)],
      h("span.quiet.push", null, place < 0 ? "not in the list" : `${count(place + 1)} of ${count(list.length)}`),
      /[$\\]/.test([question, trace.steps, beside?.steps].join()) && h("button.plain", {
        "data-key": "raw", "aria-pressed": String(Boolean(state.raw)), title: "Do not typeset LaTeX", onclick: () => go({ raw: state.raw ? "" : "1" }, true),
      }, "As written"),
      turner(-1, "Previous", "k"), turner(1, "Next", "j")),
    h("div.row", null, heading(beside ? `Problem ${trace.trace_id === beside.trace_id ? trace.trace_id : problem}` : trace.trace_id), !beside && [outcomeBadge(trace), h("span.quiet", null, trace.model)],
      trace.skill && h("button.chip.push", { title: "All traces of this task", onclick: () => go({ ...NO_TRACE, ...NO_GROUP, skill: trace.skill }) }, trace.skill)),
    h("h3", null, "Question"),
    h("p.text.box", { id: "question" }, typeset(question)),
    trace.doubt && note(`The gold answer is doubtful: nearly every model answers ${trace.doubt.answer}, and is marked wrong.`),
    beside && !parting(trace, beside).size && !parting(beside, trace).size && note("The two replies have the same steps."),
    beside ? h("div.columns.pair", null,
      [trace, beside].map((own, side) => h("section", null,
        h("div.row.side", null, isCheck() && h("strong", null, isBase(own) ? "Before" : "After"),
          linkTo(traceState(own), traceName(own)), outcomeBadge(own)),
        samples(own, (other) => (side ? pairState(trace, other) : pairState(other, beside))), attempt(own, gold, parting(own, side ? trace : beside)))))
      : attempt(trace, gold),
    reference && [h("h3", null, "Reference solution"), h("p.text.box", { id: "reference" }, typeset(reference.replace(CALCULATOR_NOTE, "")))],
    !beside && siblings(trace),
    blamedStep(trace) != null && !isChecked(trace, trace.step) && run.analyst && h("p.quiet.aside", null, `The analyst can be wrong. ${run.analyst}`),
  ];
}

/** Where a trace leaves another, by step: its first other words, and its first other value. */
function parting(trace, other) {
  const words = (text) => text?.trim().split(/\s+/) ?? [];
  const values = (text) => text.replace(/(?<=\d),(?=\d{3})/g, "").replace(/^\W*(step\s*\d+|\d+[.)]\s)/i, "").match(/\d+(\.\d+)?/g)?.map(Number) ?? [];
  const step = trace.steps.findIndex((text, at) => words(text).join() !== words(other.steps[at]).join());
  if (step < 0) return new Map();
  const [own, theirs] = [words(trace.steps[step]), words(other.steps[step])];
  const from = Math.max(0, own.findIndex((word, at) => word !== theirs[at]));
  const marks = new Map([[step, from ? `The replies diverge here, at “${shorten(own.slice(from).join(" "), 30)}”.` : "The replies diverge here."]]);
  const shared = new Set([trace.task.question, ...other.steps].flatMap(values));
  const novel = trace.steps.map((text) => values(text).find((value) => !shared.has(value)));
  const at = novel.findIndex((value) => value != null);
  return at < 0 ? marks : marks.set(at, `${marks.get(at) ?? ""} ${novel[at]} is the first number that the other reply never has.`);
}

/** What one trace made of the problem. */
function attempt(trace, gold, parts) {
  const answer = (name, value) => h("span", null, `${name} `, h("strong", null, value ? typesetAnswer(shorten(value, 400)) : DASH));
  const grade = (correct) => (correct ? "correct" : "wrong");
  const isUnplaced = trace.explanation && !trace.doubt && !trace.disputed && !(trace.step in trace.steps);
  return [
    h("p.row.answers", null, answer("The model’s answer", trace.answer), answer("Gold answer", gold)),
    trace.cause_detail && trace.cause !== "reasoning" ? note(h("strong", null, `${run.causes.get(trace.cause)}: `), marked(trace.cause_detail))
      : trace.disputed && note(`The log marks this trace ${grade(trace.log_correct)}, and brittlemap’s grader marks it ${grade(trace.our_correct)}.`),
    hasMistake(trace) && !(trace.mistake_step in trace.steps) && mistakeEvidence(trace),
    isUnplaced && analystEvidence(trace, "The analyst singled out no step"),
    stepsView(trace, parts),
    trace.response && h("details.raw", { open: !trace.steps.length }, h("summary", null, "The raw reply"),
      h("p.text.box", null, marked(trace.response))),
  ];
}

const ofProblem = (trace) => run.problems.get(trace.task.problem_id);
const isSampled = (trace) => ofProblem(trace).some((other) => other !== trace && other.model === trace.model);
const traceName = (trace) => [modelName(trace), (isSampled(trace) || !severalModels()) && trace.trace_id].filter(Boolean).join(" · ");

function traceChip(trace, view, text, isCurrent) {
  return h(`button.chip.${isCorrect(trace) ? "correct" : "wrong"}.${isCurrent ? "current" : ""}`,
    { title: outcomeName(trace), onclick: () => go(view) }, isCorrect(trace) ? "✓ " : "✗ ", text);
}

/** The same model's samples of the problem, to put another in this one's place. */
function samples(trace, viewWith) {
  const own = ofProblem(trace).filter((other) => other.model === trace.model).slice(0, 64);
  return own.length > 1 && h("div.row.samples", null, own.map((other, i) => traceChip(other, viewWith(other), String(i + 1), other === trace)));
}

function siblings(trace) {
  const others = ofProblem(trace).filter((other) => other !== trace);
  const unlike = others.filter((other) => isCorrect(other) !== isCorrect(trace));
  const rival = unlike.find((other) => other.model === trace.model) ?? unlike[0] ?? others[0];
  return others.length > 0 && [
    h("h3", null, `${plural(others.length, "other trace")} of this problem`, others.length > 60 && ", the first 60"),
    h("div.row", { id: "siblings" }, others.slice(0, 60).map((other) => traceChip(other, traceState(other), traceName(other))),
      linkTo(isBase(rival) ? pairState(rival, trace) : pairState(trace, rival), `Side by side with a ${isCorrect(rival) ? "correct" : "failed"} one`)),
  ];
}
