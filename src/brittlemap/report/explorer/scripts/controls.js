// The header's views and filters, and the keys.

const VIEWS = ["account", "modes", "clusters"];

/** Each filter's options, with the test that a trace must pass. */
const filters = lazy(() => {
  const by = (field, pairs) => [...pairs].map(([value, text]) => ({ value, text, test: (trace) => trace[field] === value }));
  const named = (field, names) => by(field, [...new Set(names)].filter(Boolean).map((name) => [name, name]));
  const models = isCheck() ? run.changes.map((row) => row.model) : severalModels() ? run.accuracies.keys() : [];
  return new Map([
    ["model", { all: isCheck() ? "Checkpoint" : "Model", options: named("model", models) }],
    ["outcome", { all: isCheck() ? "New outcome" : "Outcome", options: [
      { value: "failed", text: "Any failure", test: (trace) => !isCorrect(trace) },
      ...by("status", STATUSES),
      { value: "disputed", text: run.causes.get("grade"), test: (trace) => trace.disputed, isOfGrade: true },
      { value: "doubtful", text: "Doubtful gold", test: (trace) => Boolean(trace.doubt), isOfGrade: true },
    ] }],
    ["mistake", { all: "Mistake", options: by("mistake_id", run.mistakes) }],
    ["cause", { all: "Cause", options: by("cause", run.causes) }],
    ["skill", { all: "Task", options: named("skill", run.traces.map((trace) => trace.skill).sort()) }],
    ["category", { all: "Category", options: named("category", run.categories) }],
  ]);
});
const hasLocatedErrors = lazy(() => run.traces.some((trace) => trace.step != null));

function renderControls() {
  const noun = state.view === "clusters" ? "Cluster" : "Mode";
  fill($("colour"), [...COLOURINGS].filter(([key]) => key !== "category" || hasLocatedErrors())
    .map(([value, { name }]) => h("option", { value }, name(noun))));
  for (const id of ["search", ...filters().keys(), "colour"]) {
    const isBeingTyped = id === "search" && $(id).timer;
    if (!isBeingTyped && $(id).value !== state[id]) $(id).value = state[id];
    $(id).classList.toggle("active", state[id] !== DEFAULTS[id] && id !== "colour");
  }
  for (const view of VIEWS) $(`show-${view}`).setAttribute("aria-pressed", state.view === view);
  $("layout").hidden = state.view !== "modes";
  $("layout").setAttribute("aria-pressed", !hasRegions());
  $("clear").hidden = !isFiltered();
  $("side").hidden = !showsSide();
}

function focusSide(selector) {
  if (state.view === "account" && !isCheck()) go({ view: "modes" });
  document.querySelector(selector)?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox]), select")) return;
  const action = {
    "/": () => $("search").select(),
    j: () => chosen.trace && turn(1),
    k: () => chosen.trace && turn(-1),
    t: () => focusSide("#tree tbody [tabindex='0']"),
    m: () => focusSide("#map"),
    r: () => $("pane").focus(),
    Escape: () => go(state.trace ? NO_TRACE : chosen.group ? NO_GROUP : NO_FILTERS),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function wireControls() {
  for (const [id, { all, options }] of filters()) {
    const unused = options.filter(({ test }) => !run.traces.some(test));
    fill($(id), h("option", { value: "" }, all), options.map((option) =>
      h("option", { value: option.value, disabled: unused.includes(option) }, option.text)));
    $(id).classList.toggle("idle", options.length - unused.length < 2); // out of sight, unless a link sets it
    $(id).onchange = () => go({ ...NO_TRACE, [id]: $(id).value });
  }
  $("colour").onchange = () => go({ colour: $("colour").value }, true);
  $("clear").onclick = () => go(NO_FILTERS);
  $("home").onclick = () => go(DEFAULTS);
  $("copy").onclick = copyLink;
  $("skip").onclick = () => $("pane").focus();
  // The paper colours its map by each cluster's correctness, so the switch does too.
  const usual = (view) => (view === "clusters" ? "rate" : "outcome");
  for (const view of VIEWS) {
    $(`show-${view}`).onclick = () => {
      const away = view === "account" ? { ...DEFAULTS, model: state.model } : { ...NO_TRACE, ...NO_GROUP };
      go({ colour: state.colour === usual(state.view) ? usual(view) : state.colour, ...away, view });
      $("tree-box").scrollTop = 0;
    };
  }
  $("views").hidden = isCheck();
  for (const id of ["show-clusters", "map-note", "map-box", "map-foot", "legend"]) $(id).hidden = !run.mapped;
  $("no-map").hidden = run.mapped;
  document.addEventListener("keydown", onKey);
}
