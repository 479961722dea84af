// Start the page, and bring it up to date with the state.

const pane = {
  drawn: "",
  step: "",
  list: "", // the view above the open trace
  left: undefined, // the trace that was open last
  places: new Map(), // for each such view, how far it was scrolled and unrolled
  place: () => pane.places.get(pane.list) ?? pane.places.set(pane.list, {}).get(pane.list),
};

function render(isReturn = false) {
  chosen = choose();
  renderControls();
  renderPane(isReturn);
  if (showsSide()) renderTree();
  renderMap();
}

/** Coming back, by the browser or from a trace, a list is where it was left, with the focus on that trace. */
function renderPane(isReturn) {
  const { colour, layout, zoom, sort, flat, step, ...shown } = state;
  const isNewStep = step !== pane.step;
  pane.step = step;
  if (JSON.stringify(shown) === pane.drawn) return isNewStep && showStep($("pane").querySelector(".trace-steps"), step);
  pane.drawn = JSON.stringify(shown);
  const [box, list] = [$("pane"), JSON.stringify({ ...shown, ...NO_TRACE })];
  const hadFocus = box.contains(document.activeElement) || (!EMBEDDED && chosen.trace && document.activeElement === document.body);
  if (!pane.left) pane.place().scroll = box.scrollTop;
  if (list !== pane.list) pane.left = undefined;
  pane.list = list;

  box.classList.toggle("single", Boolean(chosen.trace && !chosen.beside));
  refill(box,
    state.trace && !chosen.trace && note("The trace that this link names is not in this page."),
    chosen.trace ? traceView(chosen.trace, chosen.beside) : chosen.group ? groupView(chosen.group) : overview());
  box.scrollTop = !chosen.trace && (isReturn || pane.left) ? pane.place().scroll ?? 0 : 0;
  const origin = pane.left && box.querySelector(`[data-trace="${pane.left.index}"]`);
  const interest = box.querySelector(".interest");
  if (hadFocus && (origin || !box.contains(document.activeElement))) (origin || interest || box.querySelector("h2")).focus({ preventScroll: true });
  reveal(origin, box);
  revealStep(interest);
  pane.left = chosen.trace;
}

function restore() {
  state = readAddress();
  render(true);
}

async function start() {
  try {
    run = link(await unpack($("data").textContent));
  } catch (error) {
    $("loading").textContent = "The data in this page could not be read. It needs a whole file, and a browser from 2024 or later.";
    throw error;
  }
  $("data").remove();
  document.title = `${run.title} · brittlemap`;
  $("credit").textContent = run.credit;
  wireControls();
  wireSearch();
  wireMap();
  openTree();
  addEventListener("popstate", restore);
  restore();
}

start();
