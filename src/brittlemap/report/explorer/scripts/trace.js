// One trace: its question, each step with its mode, the first wrong step, and the reference.

const CALCULATOR_NOTE = /<<[\d\s.,+\-*/()]+=[\d\s.,\-/e]+>>/g; // GSM8K's, which repeat the text

/** The trace before (-1) or after (1) the open one, in the list that it belongs to. */
function neighbour(offset) {
  const list = chosen.trace.status === "correct" ? chosen.successful : chosen.failed;
  const place = list.indexOf(chosen.trace);
  return { list, place, trace: place < 0 ? undefined : list[place + offset] };
}

function turn(offset) {
  const { trace } = neighbour(offset);
  if (trace) go(traceState(trace), true);
}

function traceView(trace) {
  const { question, gold, reference } = trace.task;
  const { list, place } = neighbour(0);
  const turner = (offset, text, key) => h("button.plain", {
    "data-key": text, title: `Key: ${key}`, disabled: !neighbour(offset).trace, onclick: () => turn(offset),
  }, text);
  const answer = (name, value) => h("span", null, `${name} `, h("strong", null, shorten(value, 400) || DASH));
  const isLocated = trace.step != null && trace.step < trace.steps.length;
  return [
    crumbs(
      chosen.group && ["‹", h("button.link", { onclick: () => go(NO_TRACE) }, chosen.group.label)],
      place >= 0 && [h("span.quiet.push", null, `${count(place + 1)} of ${count(list.length)}`),
        turner(-1, "Previous", "k"), turner(1, "Next", "j")]),
    h("div.row", null, heading(trace.trace_id), badge(STATUSES.get(trace.status), trace.status), h("span.quiet", null, trace.model)),
    h("h3", null, "Question"),
    h("p.text.box", { id: "question" }, marked(question)),
    h("p.row", { id: "answers" }, answer("The model’s answer", trace.answer), answer("Gold answer", gold)),
    trace.category && !isLocated && evidence(trace, "No step was singled out"),
    place >= 0 && chosen.group && !trace.sentences.some((sentence) => chosen.group.sentences().has(sentence))
      && note("No step of this trace is in the open mode. It is listed because other models take such a step on this problem."),
    h("h3", null, "Steps"),
    h("ol", { id: "steps" }, stepViews(trace)),
    !trace.steps.length && h("p.quiet", null, "No steps could be read from the reply."),
    trace.response && h("details", { open: !trace.steps.length }, h("summary", null, "The raw reply"),
      h("p.text.box", null, marked(trace.response))),
    h("h3", null, "Reference solution"),
    reference ? h("p.text.box", { id: "reference" }, reference.replace(CALCULATOR_NOTE, ""))
      : h("p.quiet", null, "This problem has none."),
    siblings(trace),
    trace.category && run.analyst && h("p.quiet", { style: "margin-top: 16px" }, `The analyst can be wrong. ${run.analyst}`),
  ];
}

function stepViews(trace) {
  const byStep = trace.steps.map(() => []);
  for (const sentence of trace.sentences) byStep[sentence.step].push(sentence);
  // Beside a step's own operation: the open mode, and any finding of Table 3 that it belongs to.
  const notable = [...groups().values()].filter((group) => group === chosen.group || summary(group).reported);
  return trace.steps.map((text, step) => {
    const within = (group) => byStep[step].some((sentence) => group.sentences().has(sentence));
    const own = new Set([...byStep[step].map(groupOf).filter(Boolean), ...notable.filter(within)]);
    const classes = [
      step === trace.step && "first-error",
      chosen.group && within(chosen.group) && "within",
      String(step) === state.step && "picked",
    ];
    return h("li", { class: classes.filter(Boolean).join(" ") },
      h("span.number", null, String(step)),
      h("div", null, h("p.text", null, marked(text)), h("div.row", null, [...own].map((group) => groupChip(group))),
        step === trace.step && evidence(trace, "First wrong step")));
  });
}

function evidence(trace, title) {
  return h("div.evidence", null,
    h("strong", null, `${title}: ${trace.category}`),
    trace.confidence != null && h("span.quiet", null, ` · the analyst’s confidence is ${percent(trace.confidence)}`),
    h("p.text", null, trace.explanation));
}

function siblings(trace) {
  const others = run.traces.filter((other) => other.task.problem_id === trace.task.problem_id && other !== trace);
  return others.length > 0 && [
    h("h3", null, `${plural(others.length, "other trace")} of this problem`, others.length > 60 && ", the first 60"),
    h("div.row", { id: "siblings" }, others.slice(0, 60).map((other) =>
      h(`button.chip.${other.status}`, { title: STATUSES.get(other.status), onclick: () => go(traceState(other)) },
        other.status === "correct" ? "✓ " : "✗ ", severalModels() ? other.model : other.trace_id))),
  ];
}
