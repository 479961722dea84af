// A trace's steps: the thinking apart from the reply, repeats folded, and a strip to steer a long one by.

const LONG = 24; // steps
const FOLD = 3; // repeats in a row

const stripColours = lazy(() => byModes(mainActs().length ? mainActs() : mainOperations()));
const inOpenGroup = (trace, step) => trace.byStep[step].some((sentence) => chosen.stepwise?.sentences().has(sentence));

/** For each step, the first one with the same text. */
function firstSaid(trace) {
  const seen = new Map();
  return trace.steps.map((text, step) => seen.get(text) ?? seen.set(text, step).get(text));
}

/** The step that a trace opens at, or -1. */
function stepOfInterest(trace, parts) {
  const [first, words] = [firstSaid(trace), searchWords()];
  const find = (test) => trace.steps.findIndex(test);
  return [
    trace === chosen.trace && state.step ? Number(state.step) : -1,
    find((text) => says(text, "every", words)),
    parts?.keys().next().value,
    markedStep(trace),
    find((_, step) => inOpenGroup(trace, step)),
    trace.cause === "loop" ? find((_, step) => first.slice(step, step + FOLD).every((at, i) => at < step + i)) : -1,
    ["loop", "unfinished", "format"].includes(trace.cause) ? first.length - 1 : -1,
  ].find((step) => step in first) ?? -1;
}

/** In a pair, `parts` says at which steps the trace leaves the other. */
function stepsView(trace, parts) {
  const [split, interest] = [trace.thinking_steps ?? 0, stepOfInterest(trace, parts)];
  const isOpen = split <= LONG || split === trace.steps.length || (interest >= 0 && interest < split);
  const view = h("div.trace-steps");
  const stepList = (from, to) => foldedSteps(trace, from, to, interest, parts);
  const show = (step) => {
    if (trace === chosen.trace) go({ step: String(step) }, true);
    showStep(view, step);
  };
  fill(view,
    trace.steps.length > LONG && strip(trace, show),
    split > 0 && h("details.thinking", { open: isOpen },
      h("summary", null, `Thinking · ${plural(split, "step")}`), stepList(0, split)),
    h("h3", null, split ? "Reply" : "Steps"),
    split < trace.steps.length ? stepList(split, trace.steps.length)
      : h("p.quiet", null, split ? "No step follows the thinking." : "No steps could be read from the reply."));
  const cells = view.querySelectorAll(".cells i");
  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) cells[target.dataset.step].classList.toggle("seen", isIntersecting);
  }, { root: $("pane"), rootMargin: "-110px 0px 0px" });
  if (cells.length) for (const item of view.querySelectorAll("[data-step]")) watcher.observe(item);
  return view;
}

function showStep(view, step) {
  const item = view?.querySelector(`[data-step="${parseInt(step, 10)}"]`);
  if (!item) return;
  for (const old of view.querySelectorAll(".picked")) old.classList.remove("picked");
  for (let box = item; (box = box.parentElement.closest("details"));) box.open = true;
  item.classList.add("picked");
  revealStep(item);
}

function revealStep(item) {
  const strip = item?.closest(".trace-steps").querySelector(".strip");
  reveal(item, $("pane"), 40 + (strip?.offsetHeight ?? 0));
}

function foldedSteps(trace, from, to, interest, parts) {
  const first = firstSaid(trace);
  // A step names the open mode, and any finding about this model that holds it.
  const notable = [...groups().values()].filter((group) => group === chosen.group || summary(group, trace.model).reported);
  const isRepeat = (step) => step < to && first[step] < step && ![interest, trace.step, trace.mistake_step].includes(step) && !parts?.has(step);
  const items = [];
  for (let step = from, end = from; step < to; step = end) {
    while (isRepeat(end)) end++;
    end = Math.max(end, step + 1);
    const own = Array.from({ length: end - step }, (_, i) => stepView(trace, step + i, notable, interest, parts?.get(step + i)));
    items.push(own.length < FOLD ? own : h("li.fold", null, h("details", null,
      h("summary", null, `Steps ${step}–${end - 1} repeat earlier ones word for word, from step ${first[step]}`), h("ol.steps", null, own))));
  }
  return h("ol.steps", null, items);
}

function stepView(trace, step, notable, interest, parted) {
  const sentences = trace.byStep[step];
  const within = (group) => sentences.some((sentence) => group.sentences().has(sentence));
  const own = new Set([...(showsSide() && (state.view === "clusters" || trace.steps.length <= LONG) ? sentences.map(groupOf).filter(Boolean) : []), ...notable.filter(within)]);
  const shade = trace.steps.length > LONG && sentences.length ? stripColours().of(sentences[0]) : null;
  const isMistake = hasMistake(trace) && step === trace.mistake_step;
  const classes = [
    (isMistake || step === blamedStep(trace)) && "first-error",
    !isMistake && !isChecked(trace, step) && "estimate",
    inOpenGroup(trace, step) && "within",
    step === interest && "interest",
    trace === chosen.trace && String(step) === state.step && "picked",
  ];
  return h("li", { class: classes.filter(Boolean).join(" "), "data-step": step, tabindex: step === interest && -1 },
    h("span.number", shade && { title: shade.name, style: `border-color: ${shade.colour}` }, String(step)),
    h("div", null, parted && h("p.parting", null, parted), h("p.text", null, typeset(trace.steps[step])),
      h("div.row", null, [...own].map((group) => groupChip(group, isCheck() ? {} : { model: modelName(trace) }, trace.model))),
      isMistake && mistakeEvidence(trace),
      // Where both found the same false calculation, it is said once.
      step === blamedStep(trace) && !(isMistake && trace.source === "check") && analystEvidence(trace, firstErrorTitle(trace))));
}

const firstErrorTitle = (trace) => (isChecked(trace, trace.step) ? "First wrong step, checked" : "The analyst’s estimate of the first wrong step");

function mistakeEvidence(trace) {
  return h("div.evidence", null,
    h("strong", null, run.mistakes.get(trace.mistake_id)), h("span.quiet", null, ` · ${SOURCES.get(trace.source)}`),
    h("p.text", null, typeset(trace.evidence ?? "")),
    trace.mended && h("p.quiet", null, "With the arithmetic redone exactly, this trace reaches the gold answer."));
}

function analystEvidence(trace, title) {
  const isSure = isChecked(trace, trace.step);
  return h(`div.evidence.${isSure ? "" : "estimate"}`, null,
    h("strong", null, title),
    h("span.quiet", null, trace.step != null && ` · ${trace.category}`, !isSure && trace.step != null && trace.confidence != null && ` · confidence ${percent(trace.confidence)}`),
    h("p.text", null, typeset(trace.explanation ?? "")));
}

/** The whole trace on one line, a cell a step. A click on a cell, or on a name, goes to such a step. */
function strip(trace, show) {
  const { legend, of } = stripColours();
  const [first, words] = [firstSaid(trace), searchWords()];
  const shades = trace.byStep.map(([sentence]) => of(sentence));
  const cells = trace.steps.map((text, step) => {
    const mark = step === markedStep(trace) ? "error" : (words.length ? says(text, "some", words) : inOpenGroup(trace, step)) ? "marked" : "";
    return h(`i.${mark}.${first[step] < step ? "repeat" : ""}`, {
      style: `background-color: ${shades[step].colour}`, title: `${step}: ${shorten(text, 160)}`, onclick: () => show(step),
    });
  });
  if (trace.thinking_steps > 0 && trace.thinking_steps < cells.length) cells.splice(trace.thinking_steps, 0, h("b", { title: "The reply begins" }));
  const used = grouped(shades.keys(), (step) => shades[step]);
  const keys = legend.filter((shade) => used.has(shade)).map((shade) => {
    let turn = 0;
    const onclick = () => show(used.get(shade)[turn++ % used.get(shade).length]);
    return h("button", { title: `${shade.name}: go to the next`, onclick }, h("i", { style: `background: ${shade.colour}` }), shade.name);
  });
  const marks = words.length ? "a match" : chosen.stepwise && `in the open ${chosen.stepwise.type}`;
  return h("div.strip", null, // it stays in sight, when the trace's heading does not
    h("p.quiet.clamp", null, `${trace.trace_id} · ${outcomeName(trace)} · ${plural(trace.steps.length, "step")} · answers ${trace.answer || DASH}, gold ${trace.task.gold || DASH}`),
    h("div.cells", null, cells),
    h("div.legend", null, keys, h("span", null, h("i.tick.seen"), "in view"), marks && h("span", null, h("i.tick"), marks),
      first.some((at, step) => at < step) && h("span.quiet", null, "half height: a repeat")));
}
