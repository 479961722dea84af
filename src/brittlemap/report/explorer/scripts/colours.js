// Ways to colour the map. Each gives its shades, from bottom to top, and the shade of a sentence.

const FAINT = "#d9dce1";
const [BLUE, ORANGE] = ["#0072B2", "#D55E00"];
const PALETTE = [BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", ORANGE, "#332288", "#999933", "#882255"];
const BANDS = ["#d55e00", "#db883c", "#e2b379", "#e7ddb5", "#9bb9b4", "#4c95b3", "#0072b2"]; // of correctness, as in the figures
const COLOURINGS = new Map([
  ["outcome", { name: () => "Trace correctness", make: byOutcome }],
  ["rate", { name: (noun) => `${noun} correctness`, make: byRate }],
  ["group", { name: (noun) => noun, make: byGroup }],
  ["category", { name: () => "Error category", make: byCategory }],
]);

function byOutcome() {
  const shades = [
    { name: "correct trace", colour: BLUE, opacity: 0.55 },
    { name: "failed for another cause", colour: "#555555" },
    { name: "failed in reasoning", colour: ORANGE },
  ];
  return { shades, of: ({ trace }) => shades[isCorrect(trace) ? 0 : trace.cause === "reasoning" ? 2 : 1] };
}

/** Seven bands of correctness. The middle one holds the overall rate. */
function byRate() {
  const overall = (state.view !== "clusters" && run.accuracies.get(state.model)) || run.accuracy;
  const edges = [
    ...[0, 0.6, 0.8, 0.95].map((share) => share * overall),
    ...[0.15, 0.45, 0.75, 1].map((share) => overall + share * (1 - overall)),
  ];
  const bands = BANDS.map((colour, i) =>
    ({ name: `${Math.round(100 * edges[i])}–${percent(edges[i + 1])}`, colour }));
  const none = { name: `in no ${state.view.slice(0, -1)}`, colour: FAINT };
  // Only operations divide into finer ones. Any other open mode has just its own rate.
  const whole = chosen.group?.kind !== "operation" || chosen.group.isShare ? chosen.group : undefined;
  const caption = whole ? "Correct in the selected one:"
    : `Correct in each sentence’s ${state.view === "modes" ? "finest operation" : "cluster"}:`;
  const of = (sentence) => {
    const group = whole ?? groupOf(sentence);
    const rate = group && summary(group).rate;
    if (rate == null) return none;
    return rate === overall ? bands[3] : bands[edges.findIndex((edge, i) => i && rate <= edge + 1e-9) - 1];
  };
  return { shades: [none, ...[3, 4, 5, 6, 2, 1, 0].map((i) => bands[i])], legend: [...bands, none], caption, of };
}

function byGroup() {
  if (state.view === "clusters") {
    const shades = [{ name: "in no cluster (colours repeat)", colour: FAINT }, ...PALETTE.map((colour) => ({ colour }))];
    return { shades, of: ({ cluster_id: id }) => shades[id < 0 ? 0 : 1 + (id % PALETTE.length)] };
  }
  const { group } = chosen;
  return byModes(group?.kind === "operation" ? largest(branches(group).length ? branches(group) : [group]) : mainOperations());
}

const largest = (modes) => modes.sort((a, b) => isFinding(b) - isFinding(a) || b.sentences().size - a.sentences().size).slice(0, PALETTE.length);
const roots = (kind) => [...run.modes.values()].filter((mode) => mode.kind === kind && !mode.parent);
const mainOperations = lazy(() => largest(regionModes()));
const mainActs = lazy(() => largest(roots("act").flatMap(branches)));

function byModes(modes) {
  const named = modes.map((group, i) => ({ name: group.label, colour: PALETTE[i], group }));
  const other = { name: "other steps", colour: "#c3c7cd" };
  const holders = [...named].sort((a, b) => isFinding(b.group) - isFinding(a.group) || a.group.sentences().size - b.group.sentences().size);
  const of = (sentence) => holders.find(({ group }) => group.sentences().has(sentence)) ?? other;
  return { shades: [other, ...named], legend: [...named, other], of };
}

function byCategory() {
  const colours = [ORANGE, BLUE, "#009E73", "#CC79A7", "#555555"];
  const errors = new Map(run.categories.map((name, i) => [name, { name, colour: colours[i], grow: 2 }]));
  const other = { name: "not a first wrong step", colour: FAINT };
  const of = ({ step, trace }) => (step === blamedStep(trace) && errors.get(trace.category)) || other;
  return { shades: [other, ...errors.values()], legend: [...errors.values(), other], of };
}
