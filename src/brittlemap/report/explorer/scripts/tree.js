// The sortable tree of modes, or the list of clusters in its place.

const SORTS = new Map([
  ["label", (group) => group.label.toLowerCase()],
  ["problems", (group) => summary(group).problems],
  ["correct", (group) => summary(group).rate],
  ["p", (group) => (summary(group).p ?? 2) - Boolean(summary(group).reported) - 1e-9 * summary(group).strength],
]);
const TREE_PAGE = 300;
const ROOT_ROWS = 4; // of each root, until more are asked for, so that the other roots stay in sight
const tree = { open: new Set(), whole: new Set(), limit: TREE_PAGE, shown: undefined, order: "" };

/** Open the roots, and the way down to every finding. */
function openTree() {
  const modes = [...run.modes.values()];
  tree.open = new Set([...modes.filter((mode) => !mode.parent), ...modes.filter(isFinding).flatMap(ancestors)]);
}

const judgedBelow = (group) => descendants(group).filter((mode) => summary(mode).verdict);

/** The mode that a branch is ranked by, so that neither evidence nor the worst rate is buried. */
function leader(group) {
  const rivals = state.sort === "p" ? judgedBelow(group) : state.sort.endsWith("correct") ? descendants(group) : [];
  return inOrder([group, ...rivals])[0];
}

/** Sorted as the state says, each by `by(group)`. Those without a value come last. */
function inOrder(list, by = (group) => group) {
  const [key, sign] = [SORTS.get(state.sort.replace(/^-/, "")), state.sort.startsWith("-") ? -1 : 1];
  return list.map((group) => [key(by(group)), group])
    .sort(([a], [b]) => (a == null) - (b == null) || sign * ((a > b) - (a < b))).map((pair) => pair[1]);
}

/** Rows of [group, depth]. A row of [root, depth, n] stands for n more children of that root. */
function treeRows() {
  const all = [...groups().values()].filter((group) => group.kind !== "hypothesis");
  if (state.view === "clusters") return inOrder(all).map((group) => [group, 0]);
  if (state.flat) return inOrder(all.filter((mode) => mode.parent || !mode.children.length)).map((group) => [group, 0]);
  const walk = (mode, depth) => {
    const children = tree.open.has(mode) ? inOrder(mode.children, leader) : [];
    const isShown = (child, i) => depth || tree.whole.has(mode) || i < ROOT_ROWS || summary(child).verdict || judgedBelow(child).length
      || child === chosen.group || ancestors(chosen.group).includes(child);
    const shown = children.filter(isShown);
    const hidden = children.length - shown.length;
    return [[mode, depth], ...shown.flatMap((child) => walk(child, depth + 1)), ...(hidden ? [[mode, 1, hidden]] : [])];
  };
  const tops = all.filter((mode) => !mode.parent);
  return (state.sort === "label" ? tops : inOrder(tops, leader)).flatMap((root) => walk(root, 0));
}

function renderTree() {
  const moved = chosen.group !== tree.shown;
  tree.shown = chosen.group;
  if (moved) ancestors(chosen.group).forEach((mode) => tree.open.add(mode));
  const order = `${state.sort} ${state.model}`;
  if (order !== tree.order && state.sort.endsWith("correct")) {
    ancestors(inOrder([...run.modes.values()])[0]).forEach((mode) => tree.open.add(mode));
  }
  tree.order = order;
  const rows = treeRows();
  const place = rows.findIndex(([group]) => group === chosen.group);
  const isList = state.flat || state.view === "clusters";
  const limit = isList ? Math.max(tree.limit, place + 20) : Infinity;
  $("tree").setAttribute("aria-label", state.view);
  refill($("tree").tHead, treeHead());
  refill($("tree").tBodies[0],
    rows.slice(0, limit).map(([group, depth, hidden], i) => (hidden
      ? moreRow(hidden, () => tree.whole.add(group)) : treeRow(group, depth, i === Math.max(place, 0)))),
    !rows.length && h("tr", null, h("td.quiet", { colspan: 4 }, `This run has no ${state.view}.`)),
    rows.length > limit && moreRow(rows.length - limit, () => (tree.limit = limit + TREE_PAGE)));
  if (moved) reveal($("tree").querySelector("[aria-selected=true]"), $("tree-box"));
}

function treeHead() {
  const clusters = state.view === "clusters";
  const pooled = !clusters && severalModels() && !state.model;
  const column = (name, text, title, ...extra) => {
    const first = name === "problems" ? `-${name}` : name;
    const second = name === "problems" ? name : `-${name}`;
    const order = state.sort === name ? "ascending" : state.sort === `-${name}` && "descending";
    const onclick = () => {
      go({ sort: state.sort === first ? second : first }, true);
      $("tree-box").scrollTop = 0;
    };
    return h("th", { "aria-sort": order }, h("button", { "data-key": name, title, onclick }, text), extra);
  };
  const flat = h("label", { title: "Rank all modes in one list" }, h("input", {
    type: "checkbox", checked: Boolean(state.flat), "data-key": "flat",
    onchange: () => go({ flat: state.flat ? "" : "1" }, true),
  }), "flat list");
  return h("tr", null,
    column("label", clusters ? "Cluster" : "Mode", "Sort by name", !clusters && flat),
    column("problems", "Problems", "How many problems it spans"),
    column("correct", clusters || !run.byPlan ? "Correct" : "Slips aside", clusters ? "The share of its sentences that are from correct traces"
      : `${success()}: ${pooled ? "the mean over the models" : "the share of its problems"}`),
    column("p", pooled ? "Min p" : "p", clusters ? "Fisher’s test, one-sided and uncorrected"
      : `Adjusted over all modes${pooled ? "; the smallest of the models’ values" : ""}`));
}

/** The keys of a row: those that move between rows, and its own. */
function rowKeys(own) {
  return (event) => {
    const row = event.currentTarget;
    const action = {
      Enter: () => row.click(),
      " ": () => row.click(),
      ArrowDown: () => row.nextSibling?.focus(),
      ArrowUp: () => row.previousSibling?.focus(),
      Home: () => row.parentNode.firstChild.focus(),
      End: () => row.parentNode.lastChild.focus(),
      ...own,
    }[event.key];
    if (!action || event.altKey) return;
    event.preventDefault();
    action(row);
  };
}

function moreRow(hidden, unfold) {
  const onclick = ({ currentTarget: { sectionRowIndex } }) => {
    unfold();
    renderTree();
    $("tree").tBodies[0].rows[sectionRowIndex].focus();
  };
  return h("tr.more", { tabindex: -1, onclick, onkeydown: rowKeys() },
    h("td.link", { colspan: 4 }, `${count(hidden)} more…`));
}

function treeRow(group, depth, isTabStop) {
  const { problems, rate, baseline, p, verdict, tag, reported } = summary(group);
  const forks = !state.flat && group.children.length > 0;
  const toggle = () => {
    if (!tree.open.delete(group)) tree.open.add(group);
    renderTree();
  };
  const label = group.isShare && !state.flat && !reported ? group.label.replace(run.modes.get(group.baseId).label, "…") : group.label;
  const open = forks && tree.open.has(group);
  const inside = forks && !open && !tag && judgedBelow(group).length;
  const onkeydown = rowKeys({
    ArrowRight: (row) => (open ? row.nextSibling.focus() : forks && toggle()),
    ArrowLeft: () => (open ? toggle() : $("tree").querySelector(`[data-key="${group.parentId}"]`)?.focus()),
  });
  const twisty = h("span.twisty", {
    "aria-hidden": "true",
    onclick: (event) => {
      if (!forks) return;
      event.stopPropagation();
      toggle();
    },
  });
  return h(`tr.${reported ? "reported" : ""}`, {
    "data-key": group.id, tabindex: isTabStop ? 0 : -1, "aria-level": depth + 1,
    "aria-selected": String(group === chosen.group),
    "aria-expanded": forks && String(tree.open.has(group)),
    onclick: () => openGroup(group), onkeydown,
  },
  h("td", { title: group.label }, h("div.name", { style: `padding-left: ${Math.min(depth, 10) * 11}px` },
    twisty, h("span.label.clamp", null, label), tag && badge(tag, verdict),
    inside && badge(plural(inside, "finding"), ""))),
  h("td", null, count(problems)),
  h("td", null, percent(rate), meter(rate, baseline, verdict)),
  h("td", null, (group.type === "mode" ? permutedP : pValue)(p)));
}
