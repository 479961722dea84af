// LaTeX as MathML. The nodes are built here from a fixed set of elements, so a trace's text is never
// markup. A formula with anything that is not known here stays as it was written.

const symbols = (text) => new Map(text.trim().split(/\s+/).map((pair) => pair.match(/^([a-zA-Z]+|.)(.*)$/u).slice(1)));
const LETTERS = symbols(`alphaα betaβ gammaγ deltaδ epsilonϵ varepsilonε zetaζ etaη thetaθ varthetaϑ iotaι kappaκ lambdaλ muμ
  nuν xiξ piπ rhoρ sigmaσ tauτ upsilonυ phiϕ varphiφ chiχ psiψ omegaω GammaΓ DeltaΔ ThetaΘ LambdaΛ XiΞ PiΠ SigmaΣ PhiΦ PsiΨ
  OmegaΩ infty∞ ellℓ hbarℏ partial∂ nabla∇ emptyset∅ varnothing∅ angle∠ measuredangle∡ triangle△ square□ Box□ blacksquare■
  degree° prime′ ldots… dots… dotsc… cdots⋯ dotsb⋯ dotsm⋯ vdots⋮ ddots⋱ %% $$ ## && __`);
const RELATIONS = symbols(`le≤ leq≤ leqslant⩽ ge≥ geq≥ geqslant⩾ ne≠ neq≠ lt< gt> ll≪ gg≫ approx≈ equiv≡ sim∼ simeq≃ cong≅ propto∝
  in∈ notin∉ subset⊂ subseteq⊆ supset⊃ supseteq⊇ to→ rightarrow→ longrightarrow⟶ leftarrow← leftrightarrow↔ mapsto↦ Rightarrow⇒
  Longrightarrow⟹ Leftarrow⇐ Leftrightarrow⇔ implies⟹ iff⟺ perp⊥ parallel∥ mid∣ nmid∤`);
const OPERATORS = symbols(`times× cdot⋅ div÷ pm± mp∓ ast∗ star⋆ circ∘ bullet∙ oplus⊕ otimes⊗ odot⊙ cup∪ cap∩ setminus∖ backslash∖
  land∧ wedge∧ lor∨ vee∨ neg¬ lnot¬ forall∀ exists∃ therefore∴ because∵ colon: sum∑ prod∏ int∫ iint∬ oint∮ bigcup⋃ bigcap⋂
  lfloor⌊ rfloor⌋ lceil⌈ rceil⌉ langle⟨ rangle⟩ vert| lvert| rvert| Vert‖ lbrace{ rbrace} {{ }} |‖`);
const ACCENTS = symbols("overline‾ bar¯ hat^ widehat^ tilde~ widetilde~ vec→ overrightarrow→ overleftrightarrow↔ dot˙ ddot¨ overbrace⏞ overarc⏜");
const GAPS = new Map([[",", 0.17], [":", 0.22], [";", 0.28], [" ", 0.28], ["\n", 0.28], ["!", 0], ["quad", 1], ["qquad", 2]]);
const FENCES = { pmatrix: "()", bmatrix: "[]", vmatrix: "||", Bmatrix: "{}", cases: "{" };
const FUNCTIONS = /^((arc)?(sin|cos|tan|cot|sec|csc)h?|log|ln|lg|exp|lim|max|min|sup|inf|gcd|lcm|det|deg|dim|arg|Pr|Re|Im|b?mod)$/;
const IGNORED = /^((display|text|script)style|(no)?limits|[bB]igg?[lr]?|rm|bf|it|hline|nonumber|notag)$/;
const DOUBLE_STRUCK = { C: "ℂ", N: "ℕ", P: "ℙ", Q: "ℚ", R: "ℝ", Z: "ℤ" };
const MAX_FORMULA = 4000; // characters

function m(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  for (const [key, value] of Object.entries(attributes ?? {})) element.setAttribute(key, value);
  return fill(element, children);
}

/** The nodes of a formula. It throws a SyntaxError at what it does not know. */
function parseFormula(source) {
  const tokens = source.match(/\\(?:begin|end)\{[a-zA-Z*]+\}|\\[a-zA-Z]+|\\?[^]/gu) ?? [];
  let at = 0;
  const fail = () => { throw new SyntaxError(source); };
  const peek = () => { while (/^\s$/.test(tokens[at] ?? "")) at++; return tokens[at]; };
  const take = () => (peek() ?? fail(), tokens[at++]);
  const skip = (token) => peek() === token && ++at;
  const gap = (ems) => m("mspace", { width: `${ems}em` });
  const fence = (sign) => sign && sign !== "." && m("mo", { stretchy: true }, OPERATORS.get(sign.slice(1)) ?? (sign.length > 1 ? fail() : sign));
  const upTo = (closer) => [m("mrow", null, row(closer)), skip(closer) || fail()][0];
  const argument = () => atom(take(), true);

  /** The characters of a {…}, as they stand. */
  function literal() {
    if (!skip("{")) return take();
    const start = at;
    for (let depth = 1; depth; at++) depth += { "{": 1, "}": -1 }[tokens[at] ?? fail()] ?? 0;
    const text = tokens.slice(start, at - 1).join("");
    return /\\[a-zA-Z]|(?<!\\)\$/.test(text) ? fail() : text.replace(/\\[,;: ]|\s/g, "\u00a0").replace(/\\(.)/g, "$1");
  }

  function row(closer) {
    const nodes = [];
    while (peek() && peek() !== closer && !/^(\}|&|\\\\|\\right|\\end\{.*)$/.test(peek())) {
      const base = "^_".includes(peek()) ? m("mrow") : atom(take());
      const scripts = {};
      while (["^", "_"].includes(peek()) && !scripts[peek()]) scripts[take()] = argument();
      const [low, both, high] = /^(∑|∏|⋃|⋂|lim|max|min)$|⏟$|⏞$/.test(base.textContent) ? ["munder", "munderover", "mover"] : ["msub", "msubsup", "msup"];
      nodes.push(scripts._ || scripts["^"] ? m(scripts._ ? (scripts["^"] ? both : low) : high, null, base, scripts._, scripts["^"]) : base);
    }
    return nodes;
  }

  function environment(name, closer = `\\end{${name}}`) {
    if (name === "array") literal();
    const [lines, isAligned] = [[[]], /^(align|split|eqnarray)/.test(name)];
    if (!isAligned && !/^([pbvB]?matrix|cases|array|equation|gather)/.test(name)) fail();
    do {
      const side = isAligned ? ["right", "left"][lines.at(-1).length % 2] : name === "cases" ? "left" : "";
      lines.at(-1).push(m("mtd", { class: side }, row()));
    } while (skip("&") || (skip("\\\\") && lines.push([])));
    skip(closer) || fail();
    const rows = lines.filter((cells) => cells.some((cell) => cell.firstChild)).map((cells) => m("mtr", null, cells));
    return m("mrow", null, fence(FENCES[name]?.[0]), m("mtable", null, rows), fence(FENCES[name]?.[1]));
  }

  function command(name) {
    if (LETTERS.has(name)) return m("mi", /^[A-Z]/.test(name) ? { mathvariant: "normal" } : null, LETTERS.get(name));
    if (RELATIONS.has(name)) return m("mo", { class: "relation", stretchy: false }, RELATIONS.get(name));
    if (OPERATORS.has(name)) return m("mo", { stretchy: false }, OPERATORS.get(name));
    if (ACCENTS.has(name)) return name === "overline" ? m("mrow", { class: name }, argument()) : m("mover", { accent: true }, argument(), m("mo", null, ACCENTS.get(name)));
    if (GAPS.has(name)) return gap(GAPS.get(name));
    if (FUNCTIONS.test(name)) return m("mo", { lspace: "0.17em", rspace: "0.17em" }, name.replace("bmod", "mod"));
    if (IGNORED.test(name)) return m("mrow");
    if (name.startsWith("begin{")) return environment(name.slice(6, -1));
    if (/^[dtc]?frac$/.test(name)) return m("mfrac", null, argument(), argument());
    if (/^[dt]?binom$/.test(name)) return m("mrow", null, fence("("), m("mfrac", { linethickness: 0 }, argument(), argument()), fence(")"));
    if (/^(text(rm|bf|it|tt|normal)?|mbox|operatorname)$/.test(name)) return m("mtext", null, literal());
    if (/^(math(rm|bf|it|cal|scr|sf|op)|boldsymbol|boxed|fbox|underline|cancel)$/.test(name)) return m("mrow", { class: name }, argument());
    switch (name) {
      case "sqrt": {
        const index = skip("[") && upTo("]");
        return m(index ? "mroot" : "msqrt", null, argument(), index);
      }
      case "left": return m("mrow", null, fence(take()), row(), skip("\\right") ? fence(take()) : fail());
      case "pmod": return m("mrow", null, gap(0.5), m("mtext", null, "(mod\u00a0"), argument(), m("mtext", null, ")"));
      case "mathbb": return m("mi", { mathvariant: "normal" }, literal().replace(/./g, (letter) => DOUBLE_STRUCK[letter] ?? letter));
      case "not": return m("mo", { class: "relation" }, `${argument().textContent}\u0338`.normalize());
      case "tag": return m("mtext", null, `\u2003(${literal()})`);
      case "substack": return skip("{") ? environment("matrix", "}") : fail();
      case "underbrace": return m("munder", null, argument(), m("mo", null, "⏟"));
      default: return fail();
    }
  }

  /** As an argument, a digit stands alone: \frac12 is a half. */
  function atom(token, isArgument) {
    if (token === "{") return upTo("}");
    if (token.startsWith("\\")) return command(token.slice(1));
    if (token === "~") return gap(0.28);
    if ("}$&^_".includes(token)) return fail();
    if (/\p{L}/u.test(token)) return m("mi", null, token);
    if (!/\d/.test(token)) return m("mo", { stretchy: false, ...("=<>".includes(token) && { class: "relation" }) }, { "-": "−", "*": "∗", "'": "′" }[token] ?? token);
    while (!isArgument && /^(\d|\.\d|,\d{3}(?!\d))/.test(tokens.slice(at, at + 5).join(""))) token += tokens[at++];
    return m("mn", null, token);
  }

  const nodes = row();
  while (skip("\\\\")) nodes.push(m("mspace", { class: "relation", width: "2em" }), ...row());
  return peek() ? fail() : nodes;
}

/** A formula, in pieces that start at its relations, since browsers break no line inside one. Null if it is not known. */
function formula(source, isDisplay) {
  if (source.length > MAX_FORMULA) return null;
  const pieces = [[]];
  try {
    for (const node of parseFormula(source)) node.matches(".relation") ? pieces.push([m("mrow"), node]) : pieces.at(-1).push(node);
  } catch (error) {
    if (error instanceof SyntaxError || error instanceof RangeError) return null; // the second is from deep nesting
    throw error;
  }
  return h("span.formula", { title: source.trim() }, pieces.map((nodes) => m("math", { displaystyle: isDisplay }, nodes)));
}

const BRACED = String.raw`\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}`;
const FORMULAS = new RegExp([
  "```[^]*?```|`[^`\\n]+`", // code, which stays
  String.raw`\\\$`,
  String.raw`\$\$(?<display>[^$]+)\$\$|\\\[(?<display2>[^]{1,${MAX_FORMULA}}?)\\\]|\\\((?<inline>[^]{1,${MAX_FORMULA}}?)\\\)`,
  // Money: a closing dollar stands before no number or word, as the second does in "$5 and $6".
  String.raw`\$(?<dollars>(?:[^$\\]|\\[^])+)\$(?!(?<=\s\$) ?\.?\d|\d|(?!(?:th|st|nd|rd|s)\b)[a-zA-Z])`,
  String.raw`(?<bare>\\begin\{(?<name>[a-zA-Z*]+)\}[^]{1,${MAX_FORMULA}}?\\end\{\k<name>\}|\\(?:[a-zA-Z]{3,}|pi)(?![a-zA-Z])(?:\[\w\])?(?:[_^]?${BRACED})*)`,
].join("|"), "g");
const hasWords = (source) => /(?<![\\\p{L}])\p{L}{2,}[\s,.]+\p{L}{2}|^\d\S*\s+\p{L}{2}|\p{Script=Han}/u.test(source.replace(/\\[a-zA-Z]+\s*\{[^{}]*\}/g, ""));
/** Is what stands between two dollar signs a formula, rather than prose, code or a sum of money? */
const isFormula = (source) => !hasWords(source) && !/[`"]|^\s*[\d.,]+\s*[-+*/=(]\s*$/.test(source)
  && (/\\[a-zA-Z$]/.test(source) || /^\s/.test(source) === /\s$/.test(source));

/** Text with its formulas typeset and the words of the search marked. */
function typeset(text) {
  if (state.raw || !/[$\\]/.test(text)) return marked(text);
  const [nodes, finder] = [[], new RegExp(FORMULAS)];
  let done = 0;
  for (let found; (found = finder.exec(text));) {
    const { display, display2, inline, dollars, bare } = found.groups;
    if (dollars && !isFormula(dollars)) {
      finder.lastIndex = found.index + 1; // it was money, and the second dollar may yet open a formula
      continue;
    }
    const source = display ?? display2 ?? inline ?? dollars ?? bare;
    const set = source && formula(source, Boolean(display ?? display2));
    if (!set) continue;
    nodes.push(marked(text.slice(done, found.index)), says(found[0], "some") ? h("mark", null, set) : set);
    done = finder.lastIndex;
  }
  return [nodes, marked(text.slice(done))];
}

/** An answer is often a formula with nothing around it. */
const typesetAnswer = (text) => (!state.raw && /\\[a-zA-Z]{2}|\^\{/.test(text) && !hasWords(text) && formula(text, false)) || typeset(text);
