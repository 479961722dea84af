// The look of the manuscript, and how a run's tables, figures and findings are set.

#let run = json("run.json")
#let accent = rgb("#0072B2")
#let warm = rgb("#D55E00")
#let faint = luma(90)

#let grouped(n) = if n < 1000 { str(n) } else {
  grouped(calc.quo(n, 1000)) + "," + str(1000 + calc.rem(n, 1000)).slice(1)
}
#let plural(n, noun) = grouped(n) + " " + noun + if n != 1 { "s" }

#let manuscript(title, body) = {
  set document(title: title, date: none) // undated, so that equal runs give equal files
  set page(
    paper: "a4",
    margin: (x: 2.5cm, top: 2.3cm, bottom: 2.5cm),
    footer: context align(center, text(9pt, faint, counter(page).display())),
  )
  set text(10.5pt, font: "Libertinus Serif", lang: "en", region: "gb")
  set par(justify: true, leading: 0.6em, spacing: 0.95em)
  set list(spacing: 0.8em, indent: 0.3em, marker: text(accent)[•])
  set heading(numbering: "1.1")
  show heading: set block(above: 1.5em, below: 0.8em)
  show heading.where(level: 1): set text(13pt)
  show heading.where(level: 2): set text(11pt)
  show link: set text(accent)
  show ref: set text(accent)
  show raw: set text(8.4pt)
  show bibliography: set text(9pt)
  set figure(gap: 0.6em)
  show figure: set block(spacing: 1.4em)
  show figure.caption: it => block(width: 100%, align(left, text(9pt)[
    *#it.supplement #context it.counter.display().* #it.body
  ]))
  show "'s ": "’s "
  // A word too long for its column may break anywhere.
  show regex("[^\s-]{20,}"): it => it.text.clusters().join(box())
  body
}

// A finding: one sentence, the evidence, quoted examples, what to do next, and the small print.
#let _card(card) = block(
  width: 100%,
  breakable: false,
  above: 0.7em,
  below: 0.7em,
  inset: (left: 8pt, y: 2pt),
  stroke: (left: 2pt + (brittle: warm, robust: accent).at(card.verdict + "", default: luma(200))),
)[
  #set text(9.5pt)
  #set par(justify: false, leading: 0.5em, spacing: 0.55em)
  *#card.headline* #card.evidence

  #for example in card.examples { pad(left: 1em, text(8.8pt, faint, emph[“#example”])) }
  #if card.advice != "" { par[#text(accent)[*Next:*] #card.advice] }
  #if card.footnote != "" { par(text(7.8pt, faint, card.footnote)) }
]

// The cards of the account are left out: the manuscript opens with its picture and table.
#let findings() = for (title, cards) in run.findings {
  let cards = cards.filter(card => card.kind not in ("account", "breakdown"))
  if cards == () { continue }
  block(sticky: true, above: 1.2em, below: 0.6em, text(9pt, accent, strong(upper(title))))
  cards.map(_card).join()
}

#let _tenths(x) = {
  let tenths = int(calc.round(10 * x))
  str(calc.quo(tenths, 10)) + "." + str(calc.rem(tenths, 10))
}

// Where one model's lost points go: a row for each cause and mistake, with examples and a remedy.
#let account(model) = {
  let rows = run.account.filter(row => row.model == model)
  set par(justify: false, leading: 0.45em)
  if run.several {
    block(sticky: true, above: 1.2em, below: 0.5em, text(9.5pt)[
      *#model* loses #_tenths(rows.map(row => row.points).sum()) points.
    ])
  }
  set text(8.5pt, hyphenate: false)
  table(
    columns: (auto, 1fr, 1.25fr, 1fr),
    align: (right, left, left, left),
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt } else { 0.3pt + luma(190) }),
    table.header(..([Points], [What goes wrong], [Examples], [Remedy]).map(strong)),
    ..rows.map(row => (
      strong(_tenths(row.points)),
      [*#row.label* \ #text(faint)[#plural(row.traces, "trace")#if row.basis != "" [, #row.basis]]],
      row.examples.map(par).join(),
      [#if row.remedy != "" { text(accent, strong(upper(row.remedy.first()) + row.remedy.slice(1) + ".")) } #row.advice],
    )).flatten().map(table.cell.with(breakable: false)),
  )
}

// A column's left margin, in ems: wider where text follows a number.
#let _margin(data, column) = {
  if column > 0 and data.right.at(column - 1) and not data.right.at(column) { 1.1 } else { 0.45 }
}

// For each column: the least width it needs, the width at which no cell wraps, and the width at
// which its heading does not wrap either.
#let _extents(data, size) = range(data.header.len()).map(column => {
  let widest(texts, weight) = calc.max(0pt, ..texts.dedup().map(each => {
    measure(text(size, weight: weight, each)).width
  }))
  let (head, cells) = (data.header.at(column), data.rows.map(row => row.at(column)))
  let whole = widest(cells, "regular")
  let words = cells.map(cell => cell.split(regex("[ -]"))).flatten()
  let narrow = if data.right.at(column) { whole } else {
    calc.max(calc.min(widest(words, "regular"), 9 * size), calc.min(whole, 5 * size))
  }
  let least = calc.max(narrow, widest(head.split(), "bold"))
  let most = calc.max(least, whole)
  let roomy = calc.max(most, widest((head,), "bold"))
  let margins = _margin(data, column) * size + 0.5 * size
  (least: least + margins, most: most + margins, roomy: roomy + margins)
})

// Numbers never wrap. Columns of text share the rest of the line by how much they hold.
#let _widths(extents, line) = {
  let total(key) = extents.map(each => each.at(key)).sum()
  if total("roomy") <= line {
    return extents.map(each => each.roomy + (line - total("roomy")) / extents.len())
  }
  if total("least") >= line { return extents.map(each => each.least * (line / total("least"))) }
  if total("most") <= line { return extents.map(each => each.most * (line / total("most"))) }
  let wants = extents.map(each => calc.sqrt((each.most - each.least).pt()))
  let spare = line - total("least")
  extents.zip(wants).map(((each, want)) => each.least + spare * want / wants.sum())
}

#let _grid(data, line) = {
  let cells = data.rows.enumerate().map(((number, row)) => {
    let title = data.at("groups", default: (:)).at(str(number), default: none)
    if title != none {
      let cell = table.cell(colspan: row.len(), fill: accent.lighten(88%), emph(title))
      (table.header(level: 2, cell),)
    }
    row.map(table.cell.with(fill: if calc.odd(number) { luma(246) }))
  })
  let crowded = _extents(data, 9pt).map(each => each.most).sum() > 1.1 * line
  let size = if crowded { 8pt } else { 9pt }
  set text(size, hyphenate: false)
  table(
    columns: _widths(_extents(data, size), line),
    align: (x, y) => {
      (if data.right.at(x) { right } else { left }) + (if y == 0 { bottom } else { top })
    },
    inset: (x, _) => (left: _margin(data, x) * size, rest: 0.42 * size),
    stroke: none,
    table.header(table.hline(stroke: 0.7pt), ..data.header.map(strong), table.hline(stroke: 0.4pt)),
    ..cells.flatten(),
    table.hline(stroke: 0.7pt),
  )
}

#let tabulated(data) = context {
  let line = page.width - 2 * page.margin.left.length
  let body = {
    set par(justify: false, leading: 0.45em)
    block(sticky: true, below: 0.6em, text(9.5pt, strong(data.title)))
    if data.rows.len() > 0 { block(below: 0.6em, _grid(data, line)) }
    if data.notes.len() > 0 { par(justify: true, text(8.3pt, faint, data.notes.join(" "))) }
  }
  block(above: 1.4em, below: 1.4em, breakable: measure(body, width: line).height > 11cm, body)
}

// The first column becomes headings, which leaves room for the others on a page.
#let _under_headings(data) = {
  let (rows, groups) = ((), (:))
  for title in data.rows.map(row => row.first()).dedup() {
    groups.insert(str(rows.len()), title) // by the row that it starts at
    rows += data.rows.filter(row => row.first() == title).map(row => row.slice(1))
  }
  data + (header: data.header.slice(1), right: data.right.slice(1), rows: rows, groups: groups)
}

// One of the run's tables, if it has it. An `optional` one is left out when it has no rows.
#let stored(name, most: none, optional: false, by-model: false) = if name in run.tables {
  let data = run.tables.at(name)
  let rows = data.rows.len()
  if most != none and rows > most {
    data.rows = data.rows.slice(0, most)
    data.notes.insert(0, [The first #most of #grouped(rows) rows; #(name + ".csv") has them all.])
  }
  if rows > 0 or not optional { tabulated(if by-model and rows > 0 { _under_headings(data) } else { data }) }
}

// A figure carries its own title and credit line, so its caption says only how to read it.
#let drawn(name, caption, placement: none) = if name in run.figures {
  let picture = context {
    let natural = measure(image(name + ".pdf", width: 15cm))
    image(name + ".pdf", width: 15cm * calc.min(1, 20cm / natural.height))
  }
  [#figure(picture, kind: image, caption: caption, placement: placement)#label(name)]
}

// A pointer to a figure, if the run has it.
#let see(name) = if name in run.figures [~(#ref(label(name)))]
