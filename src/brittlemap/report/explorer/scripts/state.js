// The view is one flat object of strings. Its link is that object, written after the "#".

const NO_TRACE = { trace: "", of: "", step: "", beside: "", beside_of: "" };
const NO_GROUP = { mode: "", cluster: "" };
const NO_AREA = { area: "", area_by: "" }; // a box on the map, and the layout that it was drawn on
const NO_FILTERS = { search: "", model: "", outcome: "", mistake: "", cause: "", skill: "", category: "", ...NO_AREA };
const DEFAULTS = { view: "account", ...NO_GROUP, ...NO_TRACE, ...NO_FILTERS, colour: "outcome", layout: "", zoom: "", sort: "p", flat: "", every: "", raw: "" };
const EMBEDDED = location.protocol === "about:"; // in a notebook, where window.name is the address

let state = { ...DEFAULTS };
let chosen; // what the state picks out: see choose()

const address = () => (EMBEDDED ? window.name : location.href);
const isFiltered = () => Object.keys(NO_FILTERS).some((key) => state[key]);
const isSifted = (but) => Object.keys(NO_FILTERS).some((key) => key !== "model" && key !== but && state[key]);
const showsSide = () => state.view !== "account" && !isCheck() && !chosen.beside;
const groups = () => (state.view === "clusters" ? run.clusters : run.modes);
const groupOf = (sentence) =>
  groups().get(state.view === "clusters" ? sentence.cluster_id : sentence.mode_id);

function fragment() {
  const changed = Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]);
  return `#${new URLSearchParams(changed)}`;
}

/** The state that the address names. A value that this run does not have is dropped. */
function readAddress() {
  const given = new URLSearchParams(address().split("#").slice(1).join("#"));
  const valid = {
    view: (value) => value === "modes" || (value === "clusters" && run.mapped),
    mode: (value) => run.modes.has(Number(value)),
    cluster: (value) => run.clusters.has(Number(value)),
    ...Object.fromEntries([...filters()].map(([id, { options }]) =>
      [id, (value) => options.some((option) => option.value === value)])),
    colour: (value) => COLOURINGS.has(value),
    sort: (value) => SORTS.has(value.replace(/^-/, "")),
    layout: (value) => value === "meaning",
    area_by: (value) => ["regions", "meaning"].includes(value),
    area: (value) => run.mapped && boxOf(value),
    zoom: boxOf,
  };
  const read = { ...DEFAULTS };
  for (const key of Object.keys(DEFAULTS)) {
    const value = given.get(key);
    if (value && (!valid[key] || valid[key](value))) read[key] = value;
  }
  if (read.view === "account" && ["mode", "colour", "layout", "zoom", "area"].some((key) => read[key] !== DEFAULTS[key])) read.view = "modes";
  if (read.cluster) read.view = "clusters";
  if (read.area) read.area_by ||= layoutOf(read);
  return read;
}

/** [left, right, bottom, top] on the map, or null. */
function boxOf(text) {
  const box = text.split("_").map(Number);
  return box.length === 4 && box.every(Number.isFinite) && box[0] < box[1] && box[2] < box[3] ? box : null;
}

const boxText = (box) => box.map((edge) => Number(edge.toFixed(4))).join("_");
const inBox = ([x, y], box) => x >= box[0] && x <= box[1] && y >= box[2] && y <= box[3];

/** Change the view. Unless it is a `minor` change, the browser's Back button undoes it. */
function go(changes, minor = false) {
  const [before, layout] = [fragment(), layoutOf(state)];
  state = { ...state, ...changes };
  if (layoutOf(state) !== layout) state.zoom = ""; // it was a place on the other layout
  if (!EMBEDDED && fragment() !== before) {
    history[minor ? "replaceState" : "pushState"](null, "", fragment());
  }
  render();
}

const groupState = (group) => ({ ...NO_GROUP, view: `${group.type}s`, [group.type]: String(group.id) });
const modelName = (trace) => (severalModels() ? trace.model : "");
const traceState = (trace, step = "") => ({ ...NO_TRACE, trace: trace.trace_id, of: modelName(trace), step: String(step) });
const pairState = (left, right) => ({ ...traceState(left), beside: right.trace_id, beside_of: modelName(right) });
const openGroup = (group, also) => go({ ...NO_TRACE, ...NO_AREA, ...groupState(group), ...also });

const findTrace = (id, model) =>
  (id ? run.traces.find((trace) => trace.trace_id === id && (!model || trace.model === model)) : undefined);

/** The traces that pass the search and the filters of a view. */
function sift(traces, view = state) {
  const words = searchWords(view.search);
  const tests = [...filters()].filter(([id]) => view[id])
    .map(([id, { options }]) => options.find(({ value }) => value === view[id])?.test ?? (() => false));
  return traces.filter((trace) => tests.every((test) => test(trace)) && (!words.length || matches(trace, words)));
}

/** The group and the traces that are open, and the traces and sentences that are selected. */
function choose() {
  const id = state.view === "clusters" ? state.cluster : state.mode;
  const group = id ? groups().get(Number(id)) : undefined;
  const area = boxOf(state.area);
  // A mode of problems, or a hypothesis, has no sentences of its own, so all those of its traces stand for it.
  const stepwise = group && !["problem", "hypothesis"].includes(group.kind) ? group : undefined;
  const holds = (sentence) => (!stepwise || stepwise.sentences().has(sentence)) && (!area || inBox(placeOf(sentence, state.area_by), area));
  const traces = sift(group?.traces() ?? run.traces).filter((trace) => !area || trace.sentences.some(holds));

  // First the traces that go wrong in the group itself, then those whose error is best evidenced.
  const rank = (trace) => (trace.cause === "reasoning") + (markedStep(trace) == null ? 0
    : 2 + (isChecked(trace, markedStep(trace)) ? 1 : trace.confidence ?? 0) + 2 * Boolean(trace.byStep[markedStep(trace)]?.some(holds)));
  const ranked = traces.map((trace) => [rank(trace), trace]).sort((a, b) => b[0] - a[0]).map((pair) => pair[1]);
  return {
    group, stepwise, traces, holds,
    failed: ranked.filter((trace) => !isCorrect(trace)),
    successful: ranked.filter(isCorrect),
    trace: findTrace(state.trace, state.of),
    beside: findTrace(state.beside, state.beside_of),
  };
}
