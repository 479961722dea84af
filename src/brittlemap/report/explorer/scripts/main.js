// Start the page, and bring it up to date with the state.

const pane = { drawn: "", list: "", scroll: 0, trace: undefined };

function render() {
  chosen = choose();
  renderControls();
  renderPane();
  renderTree();
  renderMap();
}

function setOptions(id, options) {
  fill($(id), options.map(([value, text]) => h("option", { value }, text)));
}

function renderControls() {
  const noun = state.view === "modes" ? "Mode" : "Cluster";
  setOptions("colour", [...COLOURINGS].map(([key, { name }]) => [key, name(noun)]));
  for (const id of ["search", "model", "outcome", "category", "colour"]) {
    const isBeingTyped = id === "search" && $(id).timer;
    if (!isBeingTyped && $(id).value !== state[id]) $(id).value = state[id];
    $(id).classList.toggle("active", state[id] !== DEFAULTS[id] && id !== "colour");
  }
  for (const view of ["modes", "clusters"]) $(`show-${view}`).setAttribute("aria-pressed", state.view === view);
  $("clear").hidden = !isFiltered();
}

/** Coming back from a trace, the list is where it was left, with the focus on that trace. */
function renderPane() {
  const { colour, zoom, sort, flat, ...shown } = state;
  if (JSON.stringify(shown) === pane.drawn) return;
  pane.drawn = JSON.stringify(shown);
  const box = $("pane");
  const list = JSON.stringify({ ...shown, ...NO_TRACE });
  const hadFocus = box.contains(document.activeElement);
  if (!pane.trace) pane.scroll = box.scrollTop;
  const left = list === pane.list && !chosen.trace && pane.trace;
  if (!chosen.trace) pane.list = list;
  pane.trace = chosen.trace;

  refill(box,
    state.trace && !chosen.trace && note("The trace that this link names is not in this page."),
    chosen.trace ? traceView(chosen.trace) : chosen.group ? groupView(chosen.group) : overview());
  box.scrollTop = left ? pane.scroll : 0;
  const origin = left && box.querySelector(`[data-trace="${left.index}"]`);
  if (hadFocus && !box.contains(document.activeElement)) (origin || box.querySelector("h2")).focus({ preventScroll: true });
  reveal(origin || box.querySelector(".picked") || box.querySelector(".first-error"), box);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox]), select")) return;
  const action = {
    "/": () => $("search").select(),
    j: () => chosen.trace && turn(1),
    k: () => chosen.trace && turn(-1),
    Escape: () => go(state.trace ? NO_TRACE : chosen.group ? NO_GROUP : NO_FILTERS),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

function wireControls() {
  const present = (name) => new Set(run.traces.map((trace) => trace[name]));
  const [statuses, categories] = [present("status"), present("category")];
  setOptions("model", [["", "All models"], ...[...run.accuracies.keys()].map((name) => [name, name])]);
  setOptions("outcome", [["", "All outcomes"], ["failed", "Any failure"], ...STATUSES]);
  setOptions("category", [["", "All categories"], ...run.categories.map((name) => [name, name])]);
  for (const option of [...$("outcome").options].slice(2)) option.disabled = !statuses.has(option.value);
  for (const option of [...$("category").options].slice(1)) option.disabled = !categories.has(option.value);
  $("model").hidden = !severalModels();

  for (const id of ["model", "outcome", "category"]) $(id).onchange = () => go({ ...NO_TRACE, [id]: $(id).value });
  $("colour").onchange = () => go({ colour: $("colour").value }, true);
  const search = $("search");
  search.oninput = () => {
    clearTimeout(search.timer);
    search.timer = setTimeout(() => {
      search.timer = 0;
      go({ ...NO_TRACE, search: search.value }, Boolean(state.search));
    }, 180);
  };
  $("clear").onclick = () => go(NO_FILTERS);
  $("home").onclick = () => go(DEFAULTS);
  $("copy").onclick = copyLink;
  // The paper colours its map by each cluster's correctness, so the switch does too.
  const usual = { modes: "outcome", clusters: "rate" };
  for (const view of ["modes", "clusters"]) {
    $(`show-${view}`).onclick = () => {
      if (view === state.view) return;
      go({ ...NO_GROUP, view, colour: state.colour === usual[state.view] ? usual[view] : state.colour });
      $("tree-box").scrollTop = 0;
    };
  }
  document.addEventListener("keydown", onKey);
}

function restore() {
  state = readAddress();
  render();
}

async function start() {
  try {
    run = link(await unpack($("data").textContent));
  } catch (error) {
    $("loading").textContent = "The data in this page could not be read. It needs a whole file, and a browser from 2023 or later.";
    throw error;
  }
  $("data").remove();
  document.title = `brittlemap: ${run.name}`;
  for (const name of ["robust", "brittle"]) document.documentElement.style.setProperty(`--${name}`, run.colours[name]);
  $("credit").textContent = run.credit;
  wireControls();
  wireMap();
  openTree();
  addEventListener("popstate", restore);
  restore();
}

start();
