// The search. It ignores case, and takes curly quotes for straight ones.

const folded = (text) => text.toLowerCase().replace(/[“”„]/g, '"').replace(/[‘’]/g, "'");
const searchWords = (search = state.search) =>
  (folded(search).match(/"[^"]+"|[^\s"]+/g) ?? []).map((word) => word.replaceAll('"', ""));
const says = (text, how = "every", words = searchWords()) =>
  words.length > 0 && words[how]((word) => folded(text).includes(word));

function matches(trace, words) {
  const { trace_id: id, task, steps, answer, response, thinking, category, explanation, evidence, cause_detail: detail } = trace;
  trace.haystack ??= folded([id, task.question, ...steps, answer, thinking, response, category, explanation, evidence, detail].join("\n"));
  return words.every((word) => trace.haystack.includes(word));
}

/** Text with the words of the search marked. */
function marked(text) {
  const words = searchWords().map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("'", "['‘’]"));
  if (!words.length) return text;
  const parts = text.split(new RegExp(`(${words.join("|")})`, "i"), 2001);
  const rest = text.slice(parts.join("").length);
  return [parts.map((part, i) => (i % 2 ? h("mark", null, part) : part)), rest];
}

function matchingGroups() {
  const found = strongestFirst([...groups().values()].filter((group) => group !== chosen.group && says(group.label)));
  return found.length > 0 && [
    h("h3", null, `${plural(found.length, state.view.slice(0, -1))} by that name`, found.length > 12 && ", the strongest 12"),
    h("div.row", { id: "matching" }, found.slice(0, 12).map((group) => groupChip(group, { search: "" }))),
  ];
}

/** With a group open, the way to the matches that it leaves out. */
function matchesOutside() {
  const more = chosen.group && state.search ? sift(run.traces).length - sift(chosen.group.traces()).length : 0;
  return more > 0 && linkTo(NO_GROUP, `and ${count(more)} outside this ${chosen.group.type}`);
}

function wireSearch() {
  const field = $("search");
  let typedAt = -Infinity;
  const search = () => {
    clearTimeout(field.timer);
    field.timer = 0;
    // Letters added in one go are one search, and one step for the Back button.
    const goesOn = state.search !== "" && field.value.startsWith(state.search) && performance.now() - typedAt < 1500;
    const view = { ...state, ...NO_TRACE, search: field.value };
    const leaves = chosen.group && field.value && !sift(chosen.group.traces(), view).length;
    if (leaves) toast(`Nothing in this ${chosen.group.type} matches, so all traces were searched.`);
    go({ ...view, ...(leaves && NO_GROUP) }, goesOn && !leaves);
    typedAt = performance.now();
  };
  field.oninput = () => {
    clearTimeout(field.timer);
    field.timer = setTimeout(search, 180);
  };
  field.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    search();
    typedAt = -Infinity;
    $("pane").focus();
  };
}
