// The run, unpacked from the columns that contents.py wrote. A group is a mode or a cluster.

const STATUSES = new Map([["correct", "Correct"], ["wrong", "Wrong answer"], ["no_answer", "No answer"], ["truncated", "Truncated"], ["refused", "Refused"]]);
let run;

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, index) => {
    const row = { index };
    for (const name of names) row[name] = columns[name][index];
    return row;
  });
}

function lazy(make) {
  let value;
  return () => (value ??= make());
}

function fromGaps(gaps, rows) {
  let index = 0;
  return gaps.map((gap) => rows[(index += gap)]);
}

function grouped(rows, key) {
  const found = new Map();
  for (const row of rows) found.get(key(row))?.push(row) ?? found.set(key(row), [row]);
  return found;
}

function link(packed) {
  const [tasks, traces, sentences] = [packed.tasks, packed.traces, packed.sentences].map(rowsOf);
  const tables = Object.fromEntries(Object.entries(packed.tables).map(([name, columns]) => [name, rowsOf(columns)]));
  const doubtful = new Map(tables.doubtful_gold.map((row) => [row.problem_id, row]));
  for (const trace of traces) {
    [, trace.steps, trace.thinking, trace.response] = packed.texts[trace.index];
    trace.task = tasks[trace.task];
    trace.doubt = doubtful.get(trace.task.problem_id);
    trace.disputed = trace.cause === "grade"
      || (trace.cause !== "format" && trace.log_correct != null && trace.our_correct != null && trace.log_correct !== trace.our_correct);
    trace.sentences = [];
    trace.byStep = trace.steps.map(() => []);
  }
  for (const sentence of sentences) {
    sentence.trace = traces[sentence.trace];
    sentence.text = packed.texts[sentence.trace.index][0][sentence.trace.sentences.length];
    sentence.trace.sentences.push(sentence);
    sentence.trace.byStep[sentence.step].push(sentence);
  }
  return {
    ...packed, ...tables, traces, sentences,
    ...Object.fromEntries(["accuracies", "headings", "causes", "mistakes"].map((name) => [name, new Map(packed[name])])),
    cards: packed.cards.filter(({ kind }) => !["breakdown", "more"].includes(kind)), // the page shows all that these list
    problems: grouped(traces, (trace) => trace.task.problem_id),
    modes: linkModes(packed.tree, tables.modes, traces, sentences),
    clusters: linkClusters(tables.cluster_rates, sentences),
  };
}

function linkModes(tree, judged, traces, sentences) {
  const modes = new Map(rowsOf(tree).map((row) => [row.mode_id, {
    type: "mode", id: row.mode_id, parentId: row.parent_id, kind: row.kind, label: row.label,
    baseId: row.base_id, isShare: row.base_id != null,
    children: [], byModel: [],
    examples: () => row.examples,
    // A share mode holds the sentences of its base, in its own traces.
    sentences: lazy(() => new Set(row.base_id == null ? fromGaps(row.sentences, sentences)
      : modes.get(row.mode_id).traces().flatMap((trace) => trace.sentences).filter((own) => modes.get(row.base_id).sentences().has(own)))),
    traces: lazy(() => fromGaps(row.traces, traces)),
  }]));
  for (const mode of modes.values()) {
    mode.parent = modes.get(mode.parentId);
    mode.parent?.children.push(mode);
  }
  for (const row of judged) modes.get(row.mode_id).byModel.push(row);
  return modes;
}

function linkClusters(rates, sentences) {
  const members = grouped(sentences, (sentence) => sentence.cluster_id);
  return new Map(rates.map((row) => {
    const own = members.get(row.cluster_id) ?? [];
    return [row.cluster_id, {
      type: "cluster", id: row.cluster_id, label: `#${row.cluster_id} ${row.label}`, row,
      children: [],
      examples: () => nearestCentre(own),
      sentences: lazy(() => new Set(own)),
      traces: lazy(() => [...new Set(own.map((sentence) => sentence.trace))]),
    }];
  }));
}

function nearestCentre(sentences) {
  const [x, y] = ["x", "y"].map((axis) => mean(sentences.map((sentence) => sentence[axis])));
  const distance = (sentence) => Math.hypot(sentence.x - x, sentence.y - y);
  const ranked = [...sentences].sort((a, b) => distance(a) - distance(b));
  return [...new Set(ranked.map((sentence) => sentence.text))].slice(0, 4);
}

const severalModels = () => run.accuracies.size > 1;
const ancestors = (group) => (group?.parent ? [...ancestors(group.parent), group.parent] : []);
const branches = (group) => group.children.filter((child) => !child.isShare);
const descendants = (group) => group.children.flatMap((child) => [child, ...descendants(child)]);
const modelRows = (mode, model = state.model) => mode.byModel.filter((row) => !model || row.model === model);
const isCorrect = (trace) => trace.status === "correct";
const holdsSample = () => run.problems.size < run.allProblems;
const isCheck = () => run.base != null;
/** The analyst assumes that the trace is wrong, so where that is in doubt its step is only a guess. */
const blamedStep = (trace) => (trace.doubt || trace.disputed ? null : trace.step);
/** The step of the account's mistake, or else the analyst's. */
const markedStep = (trace) => trace.mistake_step ?? blamedStep(trace);
/** Does the step state something that a calculation shows to be false? */
const isChecked = (trace, step) => (step === trace.mistake_step && trace.source === "check") || (step === blamedStep(trace) && trace.basis === "checked");
/** Has the account more to say of it than its cause does? */
const hasMistake = (trace) => Boolean(trace.source) && !["cause", "none"].includes(trace.source);

/** A group's headline numbers for one model. With none chosen, over all the models. */
function summary(group, model = state.model) {
  group.summaries ??= new Map();
  if (!group.summaries.has(model)) {
    group.summaries.set(model, group.type === "mode" ? modeSummary(modelRows(group, model)) : clusterSummary(group.row));
  }
  return group.summaries.get(model);
}

function modeSummary(rows) {
  const known = (name) => rows.map((row) => row[name]).filter((value) => value != null);
  // Only a finding wears its verdict. The many modes that overlap it would seem to be further weaknesses.
  const votes = (verdict) => rows.filter((row) => row.verdict === verdict && row.reported).length;
  const verdict = votes("robust") > votes("brittle") ? "robust" : votes("brittle") ? "brittle" : "";
  return {
    problems: Math.max(0, ...known("n_problems")),
    rate: mean(known("correct_rate")),
    baseline: mean(known("baseline")),
    p: known("p_adjusted").length ? Math.min(...known("p_adjusted")) : null,
    strength: Math.abs(mean(known("score")) ?? 0),
    reported: rows.some((row) => row.reported),
    verdict,
    tag: verdict && rows.length > 1 ? `${verdict} ${votes(verdict)}/${rows.length}` : verdict,
  };
}

function clusterSummary(row) {
  const verdict = row.starred ? row.side : "";
  return {
    problems: row.problems, rate: row.correctness, baseline: run.accuracy, p: row.p, strength: 0,
    verdict, tag: verdict && `${verdict} *`,
  };
}
