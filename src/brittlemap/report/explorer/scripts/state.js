// The view is one flat object of strings. Its link is that object, written after the "#".

const DEFAULTS = {
  view: "modes", mode: "", cluster: "", trace: "", of: "", step: "",
  search: "", model: "", outcome: "", category: "", area: "",
  colour: "outcome", zoom: "", sort: "p", flat: "",
};
const NO_TRACE = { trace: "", of: "", step: "" };
const NO_GROUP = { mode: "", cluster: "" };
const NO_FILTERS = { search: "", model: "", outcome: "", category: "", area: "" };
const EMBEDDED = location.protocol === "about:"; // in a notebook, where window.name is the address

let state = { ...DEFAULTS };
let chosen; // what the state picks out: see choose()

const address = () => (EMBEDDED ? window.name : location.href);
const searchWords = () => (state.search.toLowerCase().match(/"[^"]+"|[^\s"]+/g) ?? [])
  .map((word) => word.replaceAll('"', ""));
const isFiltered = () => Object.keys(NO_FILTERS).some((key) => state[key]);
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
    view: (value) => value === "clusters",
    mode: (value) => run.modes.has(Number(value)),
    cluster: (value) => run.clusters.has(Number(value)),
    model: (value) => severalModels() && run.accuracies.has(value),
    outcome: (value) => value === "failed" || STATUSES.has(value),
    category: (value) => run.categories.includes(value),
    colour: (value) => COLOURINGS.has(value),
    sort: (value) => SORTS.has(value.replace(/^-/, "")),
    area: boxOf,
    zoom: boxOf,
  };
  const read = { ...DEFAULTS };
  for (const key of Object.keys(DEFAULTS)) {
    const value = given.get(key);
    if (value && (!valid[key] || valid[key](value))) read[key] = value;
  }
  if (read.cluster) read.view = "clusters";
  return read;
}

/** [left, right, bottom, top] on the map, or null. */
function boxOf(text) {
  const box = text.split("_").map(Number);
  return box.length === 4 && box.every(Number.isFinite) && box[0] < box[1] && box[2] < box[3] ? box : null;
}

const boxText = (box) => box.map((edge) => Number(edge.toFixed(4))).join("_");
const inBox = ({ x, y }, box) => x >= box[0] && x <= box[1] && y >= box[2] && y <= box[3];

/** Change the view. Unless it is a `minor` change, the browser's Back button undoes it. */
function go(changes, minor = false) {
  const before = fragment();
  state = { ...state, ...changes };
  if (!EMBEDDED && fragment() !== before) {
    history[minor ? "replaceState" : "pushState"](null, "", fragment());
  }
  render();
}

const groupState = (group) => ({ ...NO_GROUP, view: `${group.type}s`, [group.type]: String(group.id) });
const traceState = (trace, step = "") =>
  ({ trace: trace.trace_id, of: severalModels() ? trace.model : "", step: String(step) });
const openGroup = (group, also) => go({ ...NO_TRACE, ...groupState(group), ...also });

function matches(trace, words) {
  trace.haystack ??= [trace.trace_id, trace.task.question, ...trace.steps, trace.answer, trace.response]
    .join("\n").toLowerCase();
  return words.every((word) => trace.haystack.includes(word));
}

/** The group and the trace that are open, and the traces and sentences that are selected. */
function choose() {
  const id = state.view === "clusters" ? state.cluster : state.mode;
  const group = id ? groups().get(Number(id)) : undefined;
  const [words, area] = [searchWords(), boxOf(state.area)];
  const holds = (sentence) =>
    (!group || group.sentences().has(sentence)) && (!area || inBox(sentence, area));
  const traces = (group?.traces() ?? run.traces).filter((trace) =>
    (!state.model || trace.model === state.model)
    && (!state.outcome || trace.status === state.outcome
      || (state.outcome === "failed" && trace.status !== "correct"))
    && (!state.category || trace.category === state.category)
    && (!area || trace.sentences.some(holds))
    && (!words.length || matches(trace, words)));

  // First the traces that go wrong in the group itself, then those whose error is best evidenced.
  const rank = (trace) => (trace.step == null ? 0 : 2 + (trace.confidence ?? 0)
    + 2 * trace.sentences.some((sentence) => sentence.step === trace.step && holds(sentence)))
    + 1.5 * trace.sentences.some(holds);
  const ranked = traces.map((trace) => [rank(trace), trace]).sort((a, b) => b[0] - a[0]).map((pair) => pair[1]);
  return {
    group, traces, holds,
    failed: ranked.filter((trace) => trace.status !== "correct"),
    successful: ranked.filter((trace) => trace.status === "correct"),
    trace: state.trace ? run.traces.find((trace) =>
      trace.trace_id === state.trace && (!state.of || trace.model === state.of)) : undefined,
  };
}
