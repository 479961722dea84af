// The map of sentences. Plotly pans, zooms, selects and draws the open trace. The other points are
// painted as one picture under it, which takes any number of them and needs no WebGL.
// Plotly reads markup in its labels, so it is given only numbers.

const REACH = 9; // pixels, within which the pointer is on a sentence
const TURNS = 12;
const map = { drawn: "", lit: [], rest: [], selecting: false, timer: 0, busy: Promise.resolve() };

const meaningMap = lazy(() => ["x", "y"].flatMap((axis) => {
  let [low, high] = run.sentences.length ? [Infinity, -Infinity] : [0, 0];
  for (const { [axis]: at } of run.sentences) [low, high] = [Math.min(low, at), Math.max(high, at)];
  const margin = 0.05 * (high - low) || 1;
  return [low - margin, high + margin];
}));
const wholeMap = () => (hasRegions() ? [-1, MAP_WIDTH + 1, 0, MAP_HEIGHT] : meaningMap());
const inView = () => boxOf(state.zoom) ?? wholeMap();
const mapSize = () => ({ width: Math.max(10, $("map").offsetWidth), height: Math.max(10, $("map").offsetHeight) });

/** Draw after the rest of the page is painted, and only if the picture would differ. */
function renderMap() {
  if (!run.mapped || !showsSide()) return;
  const { sort, flat, step, ...shown } = state;
  clearTimeout(map.timer);
  $("map").setAttribute("aria-busy", "true");
  map.timer = setTimeout(async () => {
    const timer = map.timer;
    if (document.readyState === "loading") return renderMap(); // the end of the file is still being read
    if (!window.Plotly) document.body.append(h("script", null, $("plotly").textContent)); // it is slow to start, so it waits for a map
    const wanted = JSON.stringify([shown, map.selecting, mapSize()]);
    if (wanted !== map.drawn) map.busy = map.busy.then(drawMap);
    map.drawn = wanted;
    await map.busy;
    if (timer === map.timer) $("map").setAttribute("aria-busy", "false");
  }, 30);
}

/** Layers of points as a Plotly image. Zoomed in, it reaches past the view, ready for a drag. */
function paint(layers) {
  const [view, { width, height }] = [inView(), mapSize()];
  const spare = state.zoom ? 0.3 : 0;
  const [sizex, sizey] = [view[1] - view[0], view[3] - view[2]].map((size) => size * (1 + 2 * spare));
  const [left, top] = [view[0] - spare * (view[1] - view[0]), view[3] + spare * (view[3] - view[2])];
  const box = [left, left + sizex, top - sizey, top];
  const scale = Math.min(2, Math.max(1, devicePixelRatio));
  const pixels = (size) => Math.round(size * scale * (1 + 2 * spare));
  const canvas = h("canvas", { width: pixels(width), height: pixels(height) });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const [across, down] = [canvas.width / sizex, canvas.height / sizey];
  for (const { sentences, colour, size, opacity } of layers) {
    const radius = (size * scale) / 2;
    Object.assign(pen, { fillStyle: colour, globalAlpha: opacity });
    for (const sentence of sentences) {
      const place = placeOf(sentence);
      if (!inBox(place, box)) continue;
      const [x, y] = [(place[0] - left) * across, (top - place[1]) * down];
      if (size < 3) { // too small to look square, and far quicker
        pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
      } else {
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }
  return { source: canvas.toDataURL(), xref: "x", yref: "y", x: left, y: top, sizex, sizey, sizing: "stretch", layer: "below" };
}

function pathOf(trace) {
  const path = trace?.sentences ?? [];
  const isError = (sentence) => sentence.step === markedStep(trace);
  return {
    type: "scatter", mode: path.length > LONG ? "markers" : "lines+markers", hoverinfo: "none", line: { color: "#222222", width: 1 },
    x: path.map((sentence) => placeOf(sentence)[0]), y: path.map((sentence) => placeOf(sentence)[1]),
    marker: {
      size: path.map((sentence) => (isError(sentence) ? 14 : path.length > LONG ? 5 : 8)), opacity: 1,
      color: path.map((sentence) => (isError(sentence) ? ORANGE : "#ffffff")),
      line: { color: "#222222", width: 1.5 },
    },
  };
}

async function drawMap() {
  const selected = new Set(chosen.traces);
  const colouring = COLOURINGS.get(state.colour).make();
  const points = new Map(colouring.shades.map((shade) => [shade, []]));
  const [lit, rest] = [[], []];
  for (const sentence of run.sentences) {
    (selected.has(sentence.trace) && chosen.holds(sentence) ? lit : rest).push(sentence);
  }
  for (const sentence of lit) points.get(colouring.of(sentence)).push(sentence);
  Object.assign(map, { lit, rest });

  const total = plural(run.sentences.length, holdsSample() ? "sampled sentence" : "sentence");
  $("map-note").textContent = rest.length ? `${count(lit.length)} of ${total}` : `${total} by ${hasRegions() ? "mode" : "meaning"}`;
  const used = (colouring.legend ?? colouring.shades).filter((shade) => shade.name && points.get(shade).length);
  fill($("legend"), colouring.caption, used.map(({ name, colour, group }) => h(group ? "button" : "span",
    { title: name, ...(group && { onclick: () => openGroup(group) }) },
    h("i", { style: `background: ${colour}` }), name)));

  const [view, whole, area] = [inView(), wholeMap(), state.area_by === layoutOf(state) && boxOf(state.area)];
  const closer = Math.min(4, Math.max(0, Math.log2((whole[1] - whole[0]) / (view[1] - view[0]))));
  const sizeFor = ({ length }) => closer + (length > 20000 ? 1.4 : length > 1500 ? 3.6 : hasRegions() ? 4.6 : 6.5);
  // The shades are painted in turns, so that the last does not bury the others. Faint goes first.
  const coloured = Array.from({ length: TURNS }, (_, turn) => [...points].map(([shade, sentences]) => ({
    sentences: sentences.filter((_, i) => turn === (shade.colour === FAINT ? 0 : i % TURNS)), colour: shade.colour,
    size: sizeFor(lit) + (shade.grow ?? 0) * (lit.length > 20000 ? 0.5 : 1),
    opacity: chosen.trace ? 0.3 : shade.opacity ?? 0.85,
  }))).flat();
  const behind = { sentences: rest, colour: "#e4e6ea", size: Math.min(sizeFor(rest), 3.6 + closer), opacity: 1 };
  const isFirst = !$("map").data;
  await Plotly.react($("map"), [pathOf(chosen.trace)], {
    ...mapSize(), margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, hovermode: false,
    dragmode: map.selecting ? "select" : "pan", selections: [],
    xaxis: { visible: false, range: view.slice(0, 2) },
    yaxis: { visible: false, range: view.slice(2) },
    images: [paint([behind, ...coloured])],
    shapes: area ? [{ type: "rect", x0: area[0], x1: area[1], y0: area[2], y1: area[3], line: { width: 1, dash: "dot" } }] : [],
  }, { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false });
  drawRegions();
  if (isFirst) listenToMap();
}

/** The sentence under the pointer: of the open trace, else a selected one, else any. */
function sentenceAt({ clientX, clientY }) {
  const [view, frame] = [inView(), $("map").getBoundingClientRect()];
  const [across, down] = [frame.width / (view[1] - view[0]), frame.height / (view[3] - view[2])];
  const [x, y] = [view[0] + (clientX - frame.left) / across, view[3] - (clientY - frame.top) / down];
  const nearest = (sentences) => {
    let [best, least] = [undefined, REACH ** 2];
    for (const sentence of sentences) {
      const place = placeOf(sentence);
      const distance = ((place[0] - x) * across) ** 2 + ((place[1] - y) * down) ** 2;
      if (distance < least) [best, least] = [sentence, distance];
    }
    return best;
  };
  return nearest(chosen.trace?.sentences ?? []) ?? nearest(map.lit) ?? nearest(map.rest);
}

/** The selection stays as it is, and the keys go to the trace. */
function openSentence(sentence) {
  go(traceState(sentence.trace, sentence.step));
  $("pane").focus({ preventScroll: true });
}

const selectArea = (box) => go({ ...NO_TRACE, area: boxText(box), area_by: layoutOf(state) });

function listenToMap() {
  const plot = $("map");
  const hideTip = () => ($("tip").hidden = true);
  plot.addEventListener("pointermove", (event) => {
    const sentence = !event.buttons && sentenceAt(event);
    plot.classList.toggle("pointing", Boolean(sentence) && !map.selecting);
    if (sentence) showTip(sentence, event);
    else hideTip();
  });
  plot.addEventListener("pointerleave", hideTip);
  plot.addEventListener("wheel", hideTip, { passive: true });
  plot.addEventListener("pointerdown", (down) => {
    hideTip();
    addEventListener("pointerup", (up) => {
      const isClick = !down.button && Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 4;
      const sentence = isClick && sentenceAt(down);
      if (sentence) openSentence(sentence);
    }, { once: true });
  });
  plot.on("plotly_relayouting", () => fill($("regions")));
  plot.on("plotly_relayout", (changed) => {
    if (!("xaxis.range[0]" in changed || "yaxis.range[0]" in changed)) return;
    go({ zoom: boxText([...plot.layout.xaxis.range, ...plot.layout.yaxis.range]) }, true);
  });
  plot.on("plotly_selected", (selection) => {
    if (!selection?.range) return;
    setSelecting(false);
    const edges = [selection.range.x, selection.range.y].flatMap((pair) => [...pair].sort((a, b) => a - b));
    selectArea(edges);
  });
  new ResizeObserver(renderMap).observe(plot);
}

function showTip(sentence, { clientX, clientY }) {
  const { trace } = sentence;
  const outcome = sentence.step === blamedStep(trace) ? firstErrorTitle(trace) : outcomeName(trace);
  const tip = fill($("tip"), typeset(shorten(sentence.text, 260)),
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
    Enter: () => selectArea(inView()),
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
  $("layout").onclick = () => go({ layout: state.layout ? "" : "meaning" });
  $("enlarge").onclick = () => $("enlarge").setAttribute("aria-pressed", $("side").classList.toggle("enlarged"));
}
