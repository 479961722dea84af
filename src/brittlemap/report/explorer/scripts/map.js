// The map of sentences. Plotly reads markup in its labels, so it is given only numbers.

const SVG_POINTS = 6000; // without WebGL, no more than this many of the sentences in view are drawn
const map = { drawn: "", series: [], selecting: false, timer: 0, busy: Promise.resolve() };

/** WebGL done in software is slower than SVG, so it does not count. */
const hasWebGL = lazy(() => {
  const gl = document.createElement("canvas").getContext("webgl", { failIfMajorPerformanceCaveat: true });
  const about = gl?.getExtension("WEBGL_debug_renderer_info");
  const renderer = about ? gl.getParameter(about.UNMASKED_RENDERER_WEBGL) : "";
  return Boolean(gl) && !/swiftshader|llvmpipe/i.test(renderer);
});

const wholeMap = lazy(() => ["x", "y"].flatMap((axis) => {
  let [low, high] = run.sentences.length ? [Infinity, -Infinity] : [0, 0];
  for (const { [axis]: at } of run.sentences) [low, high] = [Math.min(low, at), Math.max(high, at)];
  const margin = 0.05 * (high - low) || 1;
  return [low - 1.5 * margin, high + margin * (axis === "x" ? 3 : 1)];
}));
const inView = () => boxOf(state.zoom) ?? wholeMap();

/** Draw after the rest of the page is painted, and only if the picture would differ. */
function renderMap() {
  const { sort, flat, step, ...shown } = state;
  const wanted = JSON.stringify([shown, map.selecting]);
  clearTimeout(map.timer);
  $("map").setAttribute("aria-busy", "true");
  map.timer = setTimeout(async () => {
    const timer = map.timer;
    if (!window.Plotly) return renderMap(); // the end of the file is still being read
    if (wanted !== map.drawn) map.busy = map.busy.then(drawMap);
    map.drawn = wanted;
    await map.busy;
    if (timer === map.timer) $("map").setAttribute("aria-busy", "false");
  }, 30);
}

/** An even spread of a list, the same every time. */
function thin(list, size) {
  if (list.length <= size) return list;
  return Array.from({ length: size }, (_, i) => list[Math.floor((i * list.length) / size)]);
}

/** The selected sentences and the others, as far as they can be drawn, and a note that says so. */
function mapPoints() {
  const selected = new Set(chosen.traces);
  const [lit, rest] = [[], []];
  for (const sentence of run.sentences) {
    (selected.has(sentence.trace) && chosen.holds(sentence) ? lit : rest).push(sentence);
  }
  const total = plural(run.sentences.length, "sentence");
  const note = rest.length ? `${count(lit.length)} of ${total}.` : `${total}, placed by meaning.`;
  if (run.sentences.length <= SVG_POINTS) return { lit, rest, note, type: "scatter" };
  if (hasWebGL()) return { lit, rest, note, type: "scattergl" };
  const view = inView();
  const [near, behind] = [lit, rest].map((list) => list.filter((sentence) => inBox(sentence, view)));
  const drawn = thin(near, SVG_POINTS - Math.min(behind.length, 1000));
  const back = thin(behind, Math.min(3000, SVG_POINTS - drawn.length));
  const thinned = drawn.length < near.length ? ` Without WebGL ${count(drawn.length)} are drawn: zoom for more.` : "";
  return { lit: drawn, rest: back, note: note + thinned, type: "scatter" };
}

async function drawMap() {
  const { lit, rest, note, type } = mapPoints();
  const colouring = COLOURINGS.get(state.colour).make();
  const points = new Map(colouring.shades.map((shade) => [shade, []]));
  for (const sentence of lit) points.get(colouring.of(sentence)).push(sentence);
  const [view, whole] = [inView(), wholeMap()];
  const closer = Math.min(3, Math.max(0, Math.log2((whole[1] - whole[0]) / (view[1] - view[0]))));
  const size = closer + (lit.length > 20000 ? 2.5 : lit.length > 1500 ? 4 : 6.5);
  const path = chosen.trace?.sentences ?? [];
  const isError = (sentence) => sentence.step === sentence.trace.step;

  const layers = [
    [rest, { marker: { color: "#e4e6ea", size: 3.5 + closer } }],
    ...[...points].map(([shade, sentences]) => [sentences, {
      marker: { color: shade.colour, size: size + (shade.grow ?? 0), opacity: path.length ? 0.3 : shade.opacity ?? 0.85 },
    }]),
    [path, {
      mode: "lines+markers", line: { color: "#222222", width: 1 },
      marker: {
        size: path.map((sentence) => (isError(sentence) ? 14 : 8)), opacity: 1,
        color: path.map((sentence) => (isError(sentence) ? run.colours.brittle : "#ffffff")),
        line: { color: "#222222", width: 1.5 },
      },
    }],
  ].filter(([sentences]) => sentences.length);
  map.series = layers.map(([sentences]) => sentences);
  const data = layers.map(([sentences, look]) => ({
    type, mode: "markers", hoverinfo: "none", ...look,
    x: sentences.map(({ x }) => x), y: sentences.map(({ y }) => y),
  }));
  const area = boxOf(state.area);
  const isFirst = !$("map").data;
  await Plotly.react($("map"), data, {
    margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, hovermode: "closest",
    dragmode: map.selecting ? "select" : "pan", selections: [],
    xaxis: { visible: false, range: view.slice(0, 2) },
    yaxis: { visible: false, range: view.slice(2) },
    shapes: area ? [{ type: "rect", x0: area[0], x1: area[1], y0: area[2], y1: area[3], line: { width: 1, dash: "dot" } }] : [],
  }, { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false });
  if (isFirst) listenToMap();

  $("map-note").textContent = note;
  const used = (colouring.legend ?? colouring.shades).filter((shade) => shade.name && points.get(shade).length);
  fill($("legend"), used.map(({ name, colour, group }) => h(group ? "button" : "span",
    { title: name, ...(group && { onclick: () => openGroup(group) }) },
    h("i", { style: `background: ${colour}` }), name)));
}

function listenToMap() {
  const plot = $("map");
  const sentenceAt = ({ points: [point] }) => map.series[point.curveNumber][point.pointNumber];
  plot.on("plotly_hover", (hover) => showTip(sentenceAt(hover), hover.event));
  plot.on("plotly_unhover", () => ($("tip").hidden = true));
  plot.addEventListener("mouseleave", () => ($("tip").hidden = true));
  plot.on("plotly_click", (click) => {
    const sentence = sentenceAt(click);
    const stays = chosen.group?.sentences().has(sentence) || sentence.trace === chosen.trace;
    const group = groupOf(sentence);
    $("tip").hidden = true;
    go({ ...(stays ? {} : group ? groupState(group) : NO_GROUP), ...traceState(sentence.trace, sentence.step) });
  });
  plot.on("plotly_relayout", (changed) => {
    if (!("xaxis.range[0]" in changed || "yaxis.range[0]" in changed)) return;
    go({ zoom: boxText([...plot.layout.xaxis.range, ...plot.layout.yaxis.range]) }, true);
  });
  plot.on("plotly_selected", (selection) => {
    if (!selection?.range) return;
    setSelecting(false);
    const edges = [selection.range.x, selection.range.y].flatMap((pair) => [...pair].sort((a, b) => a - b));
    go({ ...NO_TRACE, area: boxText(edges) });
  });
  new ResizeObserver(() => {
    if (plot.offsetHeight) Plotly.relayout(plot, { width: plot.offsetWidth, height: plot.offsetHeight });
  }).observe(plot);
}

function showTip(sentence, { clientX, clientY }) {
  const { trace } = sentence;
  const outcome = sentence.step === trace.step ? `First wrong step: ${trace.category}` : STATUSES.get(trace.status);
  const tip = fill($("tip"), shorten(sentence.text, 260),
    h("small", null, groupOf(sentence)?.label ?? "In no cluster"),
    h("small", null, severalModels() && `${trace.model} · `, outcome));
  tip.hidden = false;
  tip.style.left = `${Math.max(4, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.min(clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

/** Scale the view about its centre, and shift it by shares of its width and height. */
function moveMap(scale, right = 0, up = 0) {
  const [x0, x1, y0, y1] = inView();
  const move = (low, high, shift) => [-1, 1].map((side) =>
    (low + high) / 2 + (high - low) * (shift + (side * scale) / 2));
  const zoom = boxText([...move(x0, x1, right), ...move(y0, y1, up)]);
  if (boxOf(zoom)) go({ zoom }, true);
}

function setSelecting(on) {
  map.selecting = on;
  $("select-area").setAttribute("aria-pressed", on);
}

function wireMap() {
  const keys = {
    "+": () => moveMap(0.6), "=": () => moveMap(0.6), "-": () => moveMap(1 / 0.6),
    0: () => go({ zoom: "" }, true),
    ArrowLeft: () => moveMap(1, -0.2), ArrowRight: () => moveMap(1, 0.2),
    ArrowUp: () => moveMap(1, 0, 0.2), ArrowDown: () => moveMap(1, 0, -0.2),
    Enter: () => go({ ...NO_TRACE, area: boxText(inView()) }),
  };
  $("map").onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };
  $("zoom-in").onclick = keys["+"];
  $("zoom-out").onclick = keys["-"];
  $("zoom-reset").onclick = keys[0];
  $("select-area").onclick = () => {
    setSelecting(!map.selecting);
    renderMap();
  };
  $("enlarge").onclick = () => $("enlarge").setAttribute("aria-pressed", $("side").classList.toggle("enlarged"));
}
