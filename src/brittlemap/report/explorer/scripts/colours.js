// Ways to colour the map. Each gives its shades, from bottom to top, and the shade of a sentence.

const FAINT = "#d9dce1";
const PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255"];
const COLOURINGS = new Map([
  ["outcome", { name: () => "Trace correctness", make: byOutcome }],
  ["rate", { name: (noun) => `${noun} correctness`, make: byRate }],
  ["group", { name: (noun) => noun, make: byGroup }],
  ["category", { name: () => "Error category", make: byCategory }],
]);

function byOutcome() {
  const shades = [
    { name: "correct trace", colour: run.colours.robust, opacity: 0.55 },
    { name: "no answer, cut off or refused", colour: "#555555" },
    { name: "wrong trace", colour: run.colours.brittle },
  ];
  return { shades, of: ({ trace }) => shades[trace.status === "correct" ? 0 : trace.status === "wrong" ? 2 : 1] };
}

/** Seven bands of correctness. The middle one holds the overall rate. */
function byRate() {
  const overall = (state.view === "modes" && run.accuracies.get(state.model)) || run.accuracy;
  const edges = [
    ...[0, 0.6, 0.8, 0.95].map((share) => share * overall),
    ...[0.15, 0.45, 0.75, 1].map((share) => overall + share * (1 - overall)),
  ];
  const bands = run.colours.scale.map((colour, i) =>
    ({ name: `${Math.round(100 * edges[i])}–${percent(edges[i + 1])}`, colour }));
  const none = { name: `in no ${state.view.slice(0, -1)}`, colour: FAINT };
  const of = (sentence) => {
    const rate = groupOf(sentence) && summary(groupOf(sentence)).rate;
    if (rate == null) return none;
    return rate === overall ? bands[3] : bands[edges.findIndex((edge, i) => i && rate <= edge + 1e-9) - 1];
  };
  return { shades: [none, ...[3, 4, 5, 6, 2, 1, 0].map((i) => bands[i])], legend: [...bands, none], of };
}

function byGroup() {
  if (state.view === "clusters") {
    const shades = [{ name: "in no cluster (colours repeat)", colour: FAINT }, ...PALETTE.map((colour) => ({ colour }))];
    return { shades, of: ({ cluster_id: id }) => shades[id < 0 ? 0 : 1 + (id % PALETTE.length)] };
  }
  // The largest branches of the open operation, or else of all operations.
  const root = [...run.modes.values()].find((mode) => mode.kind === "operation" && !mode.parent);
  const top = chosen.group?.kind === "operation" ? chosen.group : root;
  const branches = (top?.children.length ? [...top.children] : top ? [top] : [])
    .sort((a, b) => b.sentences().size - a.sentences().size).slice(0, PALETTE.length);
  const named = branches.map((group, i) => ({ name: group.label, colour: PALETTE[i], group }));
  const other = { name: "other operations", colour: "#c3c7cd" };
  const of = (sentence) => named.find(({ group }) => group.sentences().has(sentence)) ?? other;
  return { shades: [other, ...named], legend: [...named, other], of };
}

function byCategory() {
  const colours = ["#D55E00", "#0072B2", "#009E73", "#CC79A7", "#555555"];
  const errors = new Map(run.categories.map((name, i) => [name, { name, colour: colours[i], grow: 2 }]));
  const other = { name: "not a first wrong step", colour: FAINT };
  const of = ({ step, trace }) => (step === trace.step && errors.get(trace.category)) || other;
  return { shades: [other, ...errors.values()], legend: [...errors.values(), other], of };
}
