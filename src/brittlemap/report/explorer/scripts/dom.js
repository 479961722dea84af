// Elements and numbers. Text reaches the page only as text nodes, never as markup.

const $ = (id) => document.getElementById(id);

/** An element, such as h("p.quiet", {title: "…"}, "text"). Empty children are left out. */
function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  element.classList.add(...classes.filter(Boolean));
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Refill an element, and give the focus back to the control with the same data-key. */
function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  const twin = key && element.querySelector(`[data-key="${key}"]:not(:disabled)`);
  if (twin) twin.focus({ preventScroll: true });
}

/** Scroll one box to show an element. scrollIntoView would move a notebook around the page too. */
function reveal(element, box) {
  if (!element) return;
  const inner = element.getBoundingClientRect();
  const outer = box.getBoundingClientRect();
  if (inner.top >= outer.top + 26 && inner.bottom <= outer.bottom) return;
  box.scrollTop += inner.top - outer.top - Math.max(48, (outer.height - inner.height) / 2);
}

const DASH = "–";
const COUNTS = new Intl.NumberFormat("en-GB");
const count = (n) => COUNTS.format(n);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (share, digits = 0) => (share == null ? DASH : `${(100 * share).toFixed(digits)}%`);
const shorten = (text, size) => (text.length > size ? `${text.slice(0, size)}…` : text);
const mean = (values) => (values.length ? values.reduce((a, b) => a + b) / values.length : null);
const badge = (text, kind = text) => h(`span.badge.${kind}`, null, text);

function pValue(p) {
  if (p == null) return DASH;
  return p >= 0.1 ? p.toFixed(2) : p >= 0.001 ? p.toFixed(3) : p.toExponential(0);
}

/** A bar for a rate, with a tick at the baseline. */
function meter(rate, baseline, verdict) {
  return h(`span.meter.${verdict}`, { title: `The tick is the overall ${percent(baseline)}` },
    h("i", { style: `width: ${100 * (rate ?? 0)}%` }),
    h("b", { style: `left: ${100 * baseline}%` }));
}

/** Text with the words of the search marked. */
function marked(text) {
  const words = searchWords().map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  if (!words.length) return text;
  const parts = text.split(new RegExp(`(${words.join("|")})`, "i"), 2001);
  const rest = text.slice(parts.join("").length);
  return [parts.map((part, i) => (i % 2 ? h("mark", null, part) : part)), rest];
}

function toast(message) {
  $("toast").textContent = message;
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("toast").textContent = ""), 5000);
}
