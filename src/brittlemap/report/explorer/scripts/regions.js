// Where the sentences lie on the map. By meaning they follow their story, so that a mode is spread
// all over it. So they can also be laid out by operation, in named regions that grow with their sentences.

const [MAP_WIDTH, MAP_HEIGHT] = [160, 100];
const MAX_REGIONS = 15;
const NAME_HEIGHT = 9;

const layoutOf = ({ view, layout }) => (view === "clusters" || layout ? "meaning" : "regions");
const hasRegions = () => layoutOf(state) === "regions";
const isFinding = (mode) => summary(mode, "").reported;
/** A sentence's [x, y]. */
const placeOf = (sentence, layout = layoutOf(state)) => (layout === "regions" ? regionPlaces()[sentence.index] : [sentence.x, sentence.y]);

/** The findings that hold sentences, and then the main operations, divided where they are large. */
function regionModes() {
  const size = (mode) => mode.sentences().size;
  const findings = strongestFirst([...run.modes.values()].filter((mode) => isFinding(mode) && mode.kind !== "problem" && size(mode)));
  let modes = roots("operation");
  while (modes.length < MAX_REGIONS) {
    const [next] = modes.filter((mode) => branches(mode).length && !isFinding(mode)).sort((a, b) => size(b) - size(a));
    if (!next) break;
    modes = modes.flatMap((mode) => (mode === next ? branches(mode) : [mode]));
  }
  return [...new Set([...findings, ...modes.sort((a, b) => size(b) - size(a))])].slice(0, MAX_REGIONS);
}

/** Halve a box along its longer side, and so on, until each region has its share. */
function divide(regions, [left, right, bottom, top]) {
  if (regions.length < 2) return regions.map((region) => ({ ...region, box: [left + 0.5, right - 0.5, bottom + 0.5, top - 0.5] }));
  const total = (list) => list.reduce((sum, { weight }) => sum + weight, 0);
  let half = 1;
  while (half < regions.length - 1 && total(regions.slice(0, half)) + regions[half].weight / 2 < total(regions) / 2) half++;
  const share = total(regions.slice(0, half)) / total(regions);
  const [x, y] = [left + share * (right - left), top - share * (top - bottom)];
  const boxes = right - left > 2.2 * (top - bottom) // names need width more than height
    ? [[left, x, bottom, top], [x, right, bottom, top]] : [[left, right, y, top], [left, right, bottom, y]];
  return [...divide(regions.slice(0, half), boxes[0]), ...divide(regions.slice(half), boxes[1])];
}

const regions = lazy(() => {
  const modes = regionModes();
  const found = [...grouped(run.sentences, (sentence) => modes.find((mode) => mode.sentences().has(sentence)))]
    .map(([group, sentences]) => ({ group, sentences, weight: Math.sqrt(sentences.length) + Math.sqrt(run.sentences.length) / 8 }));
  return divide(found.sort((a, b) => !a.group - !b.group || b.weight - a.weight), [0, MAP_WIDTH, 0, MAP_HEIGHT]);
});

const dotsHeight = ([, , bottom, top]) => Math.max(top - bottom - 1 - NAME_HEIGHT, (top - bottom) / 3);

/** In a region the sentences stand in columns, those of failed traces first. */
const regionPlaces = lazy(() => {
  const places = [];
  const order = ({ trace }) => (isCorrect(trace) ? 2 : trace.cause === "reasoning" ? 0 : 1);
  for (const { sentences, box, box: [left, right, bottom] } of regions()) {
    const [width, height] = [right - left - 2, dotsHeight(box)];
    const rows = Math.ceil(Math.sqrt((sentences.length * height) / Math.max(width, 1)));
    const columns = Math.ceil(sentences.length / rows);
    sentences.sort((a, b) => order(a) - order(b)).forEach((sentence, i) => {
      places[sentence.index] = [left + 1 + (width * (Math.floor(i / rows) + 0.5)) / columns, bottom + 1 + (height * ((i % rows) + 0.5)) / rows];
    });
  }
  return places;
});

/** Frames with names. A name has as many lines as fit above the points. */
function drawRegions() {
  const view = inView();
  const share = (value, low, high) => `${(100 * value) / (view[high] - view[low])}%`;
  fill($("regions"), hasRegions() && regions().map(({ group, box, box: [left, right, bottom, top] }) => {
    const lines = Math.max(1, Math.floor((((top - bottom - 1 - dotsHeight(box)) * mapSize().height) / (view[3] - view[2]) - 3) / 12));
    const style = `left: ${share(left - view[0], 0, 1)}; width: ${share(right - left, 0, 1)};`
      + `top: ${share(view[3] - top, 2, 3)}; height: ${share(top - bottom, 2, 3)}`;
    return h(`div.${group ? summary(group).verdict : ""}.${group && group === chosen.group ? "current" : ""}`, { style },
      h("button.clamp", { title: group?.label, style: `-webkit-line-clamp: ${lines}`, tabindex: -1, onclick: () => group && openGroup(group) }, group?.label ?? "other steps"));
  }));
}
