// The selected traces as a file, and the view as a link.

function record(trace) {
  const { question, gold, reference } = trace.task;
  return {
    id: trace.trace_id, model: trace.model, status: trace.status, correct: isCorrect(trace),
    problem_id: trace.task.problem_id, skill: trace.skill, cause: trace.cause, doubtful_gold: Boolean(trace.doubt),
    question, steps: trace.steps, answer: trace.answer, gold, reference, thinking: trace.thinking, response: trace.response,
    first_wrong_step: trace.step, category: trace.category, explanation: trace.explanation, basis: trace.basis,
    mistake_id: trace.mistake_id, mistake: run.mistakes.get(trace.mistake_id) ?? null, mistake_step: trace.mistake_step, evidence: trace.evidence,
  };
}

/** As in spreadsheet.py: an apostrophe goes before text that a spreadsheet would run. */
function csvCell(value) {
  const text = Array.isArray(value) ? JSON.stringify(value) : String(value ?? "");
  const isNumber = /^[+-]?(\d[\d,]*(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text);
  const isRisky = !isNumber && /^([\t\r]|\s*[=+\-@])/.test(text);
  return `"${isRisky ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function exportTraces(traces, format) {
  const records = traces.map(record);
  const lines = format === "csv"
    ? [Object.keys(records[0]), ...records.map(Object.values)].map((row) => row.map(csvCell).join(","))
    : records.map((row) => JSON.stringify(row));
  const mark = format === "csv" ? "\ufeff" : ""; // by which spreadsheets know UTF-8
  const href = URL.createObjectURL(new Blob([mark, lines.join("\n"), "\n"]));
  const download = `traces${chosen.group ? `-${chosen.group.type}-${chosen.group.id}` : ""}.${format}`;
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  toast(`Exported ${plural(records.length, "trace")} as ${download}.`);
}

async function copyLink() {
  const url = address().split("#")[0] + fragment();
  try {
    await navigator.clipboard.writeText(url);
    toast("Copied a link to this view.");
  } catch {
    const field = h("input", { readonly: true, value: url, size: 50, "aria-label": "Link", style: "color: #222" });
    clearTimeout(toast.timer);
    fill($("toast"), "Copy this link: ", field);
    field.onblur = () => setTimeout(() => fill($("toast")));
    field.select();
  }
}
