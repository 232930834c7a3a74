// Sets the tree of `layout.py`. The report arrives as data and is never evaluated, so its text stays text.
#let report = json("report.json")
#let (accent, faint, hairline) = (rgb("#1f5a8c"), luma(95), 0.5pt + luma(200))
#let marks = (unsupported: rgb("#b3261e"), partial: rgb("#8a5a00"), conflict: rgb("#8a5a00"))
#let sides = (left: left, center: center, right: right, aligned: left, start: start, end: end)
#let direction(node) = if node.rtl { rtl } else { ltr }
// Their letters fill the line, and reach far above and below it.
#let is-tall = report.rtl or report.language in ("zh", "ja", "ko")

#set document(title: report.name, description: if report.subject != "" { report.subject })
#set page(paper: "a4", margin: 2.4cm, numbering: "1", footer: context align(center, text(9pt, faint, counter(page).display())))
#set text(font: ("Libertinus Serif", ..report.fonts), size: 11pt, top-edge: 0.68em, lang: report.language, dir: direction(report))
#set par(leading: if is-tall { 0.95em } else { 0.7em }, spacing: if is-tall { 1.5em } else { 1.2em })
#set list(indent: 0.4em)
#set enum(indent: 0.4em)
#show heading: set block(above: 1.7em, below: 0.95em)
#show heading.where(level: 1): set text(15pt, accent)
#show heading.where(level: 2): set text(12.5pt)
#show outline.entry.where(level: 1): set block(above: if is-tall { 1.1em } else { 0.85em })
#set outline.entry(fill: text(luma(150), repeat(gap: 0.25em)[.]))
#show raw: set text(font: ("DejaVu Sans Mono", ..report.fonts))
#show math.equation: set text(font: ("New Computer Modern Math", ..report.fonts))
// Lines may break between these boxes, which add nothing to the text that is copied out.
#let by-letter(it) = it.text.clusters().map(box).join()
// A hash or a long name would otherwise run off the page. An address has places to break.
#show regex("[!-,.0-~]{60,}"): by-letter

#let formula(node) = {
  let (kind, children) = (node.kind, node.children)
  let part(index) = formula(children.at(index))
  let optional(index) = if children.at(index).kind != "group" or children.at(index).children != () { part(index) }
  if kind == "symbol" { [#symbol(node.text)] }
  else if kind == "name" { math.op(node.text, limits: node.text in ("lim", "max", "min", "sup", "inf")) }
  else if kind == "words" { math.upright(node.text) }
  else if kind == "fraction" { math.frac(part(0), part(1)) }
  else if kind == "cancelled" { math.cancel(part(0)) }
  else if kind == "boxed" { box(stroke: 0.5pt, inset: (x: 0.3em), outset: (y: 0.45em), math.equation(math.display(part(0)))) }
  else if kind == "root" { math.root(optional(1), part(0)) }
  else if kind == "accent" and node.text == "\u{304}" and children.first().kind == "group" { math.overline(part(0)) }
  else if kind == "limits" and children.at(1).text == "⏟" { math.underbrace(part(0)) }
  else if kind == "limits" and children.at(2).text == "⏞" { math.overbrace(part(0)) }
  else if kind == "accent" { math.accent(part(0), node.text) }
  else if kind == "scripts" { math.attach(part(0), b: optional(1), t: optional(2)) }
  else if kind == "limits" { math.attach(math.limits(part(0)), b: optional(1), t: optional(2)) }
  else if kind == "fenced" {
    let fence(sign) = if sign != "" { [#symbol(sign)] }
    math.lr(fence(node.text) + part(0) + fence(node.style))
  } else if kind == "matrix" {
    let cell(it) = if node.style == "aligned" { math.display(formula(it)) } else { formula(it) }
    math.mat(delim: none, align: sides.at(node.style), ..children.map(row => row.children.map(cell)))
  } else { children.map(formula).sum(default: []) }
}

// What is wider than the page shrinks to fit it.
#let fitted(body) = layout(room => {
  let width = measure(body).width
  if width > room.width { scale(room.width / width * 100%, reflow: true, box(width: width, body)) } else { body }
})

// Not of scripts whose letters join, or that break without spaces.
#let word-letter = "[!-~¡-ԯḀ-ỿ]"
// The words that are too wide for a column, which only a very long one can be.
#let too-wide(node, width, style) = {
  if node.kind in ("text", "code") {
    let words = node.text.matches(regex(word-letter + "{12,}")).map(found => found.text)
    words.filter(word => measure(style(if node.kind == "code" { raw(word) } else { word })).width > width)
  } else {
    node.children.map(child => too-wide(child, width, if node.kind == "strong" { strong } else { style })).flatten()
  }
}

#let show-node(node) = {
  let (kind, children) = (node.kind, node.children)
  let all(nodes) = nodes.map(show-node).sum(default: [])
  let named(body) = if node.anchor == "" { body } else { [#body#label(node.anchor)] }
  if kind == "text" { node.text }
  else if kind == "citation" { [#text(fill: accent, size: 0.85em, all(children))<aside>] }
  else if kind == "jump" { link(label(node.anchor), text(fill: accent, all(children))) }
  else if kind == "tail" { box(width: node.size * 1pt, align(start, all(children))) }
  else if kind == "raised" { super(typographic: false, size: 0.75em, all(children)) }
  else if kind == "paragraph" {
    set text(dir: direction(node))
    block(width: 100%, sticky: node.keep, par(all(children)))
  }
  else if kind == "title" { block(above: 0pt, below: 1.5em, text(24pt, weight: "bold", par(leading: if is-tall { 0.75em } else { 0.5em }, all(children)))) }
  else if kind == "dateline" {
    block(width: 100%, stroke: (bottom: 1pt + accent), inset: (bottom: 12pt), below: 2em, text(faint, par(all(children))))
  }
  else if kind == "contents" {
    show <aside>: none
    block(below: 1.1em, sticky: true, text(13pt, accent, weight: "bold", par(node.text)))
    block(below: 2em, inset: (bottom: 14pt), stroke: (bottom: hairline), text(10.5pt, outline(title: none, depth: node.number, indent: 1.2em, target: selector.or(..children.map(line => label(line.anchor))))))
    if node.style == "own_page" { pagebreak(weak: true) }
  }
  else if kind == "heading" {
    if node.style == "new_page" { pagebreak(weak: true) }
    named(heading(level: node.number, all(children)))
  }
  else if kind == "turned" { page(flipped: true, all(children)) }
  else if kind == "emph" { emph(all(children)) }
  else if kind == "strong" { strong(all(children)) }
  else if kind == "strike" { strike(all(children)) }
  else if kind == "faint" { text(fill: faint, size: 0.9em, all(children)) }
  else if kind == "link" { link(node.text, text(fill: accent, all(children))) }
  else if kind == "code" { raw(node.text) }
  else if kind == "break" { linebreak() }
  else if kind == "rule" { line(length: 100%, stroke: hairline) }
  else if kind == "verdict" { [#text(fill: marks.at(node.style, default: faint), size: 0.85em, weight: "bold", all(children))<aside>] }
  else if kind == "math" {
    let set-in = math.equation(formula(children.first()))
    if report.rtl { box(text(dir: ltr, set-in)) } else { set-in }
  }
  else if kind == "equation" { pad(y: 0.3em, align(center, text(dir: ltr, fitted(math.equation(block: true, formula(children.first())))))) }
  else if kind == "listing" {
    set text(dir: ltr)
    set par(leading: 0.65em)
    block(width: 100%, fill: luma(245), inset: 8pt, radius: 2pt, raw(node.text, block: true, lang: node.style))
  }
  else if kind == "quote" {
    let side = if node.rtl { "right" } else { "left" }
    block(width: 100%, stroke: ((side): 1.5pt + luma(200)), inset: ((side): 9pt, y: 2pt), all(children))
  }
  else if kind == "background" {
    set text(size: 10pt)
    let caption = block(sticky: true, below: 0.9em, text(size: 9pt, fill: faint, show-node(children.first())))
    let edge = (paint: luma(150), thickness: 0.5pt, dash: "dashed")
    block(width: 100%, fill: luma(245), stroke: edge, inset: 9pt, radius: 2pt, caption + all(children.slice(1)))
  }
  else if kind == "list" {
    let items = children.map(item => all(item.children))
    let loose = children.any(item => item.children.filter(it => it.kind != "list").len() > 1)
    let style = (tight: false, spacing: if loose { 1.5em } else { 0.85em })
    if node.text == "ol" { enum(start: node.number, ..style, ..items) } else { list(..style, ..items) }
  }
  else if kind == "figure" {
    let file = report.images.at(node.number)
    let picture = if file == none { [] } else { image(file, alt: node.text) }
    figure(picture, numbering: none, caption: if children != () { text(size: 0.9em, fill: faint, all(children)) })
  }
  else if kind == "table" {
    let (first, inset) = (children.first().children, 5pt)
    set text(size: node.size * 1pt, hyphenate: false)
    set par(leading: if is-tall { 0.75em } else { 0.5em })
    let show-cell(cell, row, style: it => it) = {
      let body = style(all(cell.children))
      let wide = if cell.children == () { () } else { too-wide(cell, cell.number * 0.05pt - 2 * inset, style) }
      if wide != () {
        body = { show regex(word-letter + "{" + str(calc.min(..wide.map(word => word.codepoints().len()))) + ",}"): by-letter; body }
      }
      let room = if cell.children.any(child => child.kind == "tail") { 0pt } else { cell.size * 1pt }
      table.cell(breakable: not row.keep, inset: (left: inset, right: inset + room, y: if is-tall { 6pt } else { 5pt }), body)
    }
    let (head, body) = (children.slice(0, node.number), children.slice(node.number))
    context block(breakable: not node.keep, below: 1.6em, table(
      columns: first.map(cell => cell.number * 1fr),
      align: (column, row) => sides.at(first.at(column).style) + if row < node.number { bottom } else { top },
      stroke: (x: none, y: hairline),
      fill: (_, row) => if row < node.number { rgb("#e9f0f6") },
      ..if head != () { (table.header(..head.map(row => row.children.map(cell => show-cell(cell, row, style: strong))).flatten()),) },
      ..body.map(row => row.children.map(cell => show-cell(cell, row))).flatten(),
    ))
  }
  else if kind == "reference" {
    set text(size: 10pt)
    set par(leading: if is-tall { 0.8em } else { 0.55em })
    let indent = node.size * 1pt
    let entry = if node.text == "" { par(hanging-indent: indent, all(children)) } else {
      grid(columns: (indent, 1fr), node.text, par(all(children)))
    }
    named(block(width: 100%, spacing: if is-tall { 1.3em } else { 1em }, breakable: false, entry))
  }
  else if kind == "quoted" {
    set text(size: 9.5pt)
    set par(leading: if is-tall { 0.8em } else { 0.55em }, spacing: 1em)
    named(block(above: 1.8em, sticky: true, strong(show-node(children.first()))))
    pad(..((if node.rtl { "right" } else { "left" }): 21pt), all(children.slice(1)))
  }
  else { panic("No rule sets a node of the kind " + kind) }
}

#for notice in report.notices { block(width: 100%, fill: rgb("#fff4d6"), inset: 8pt, text(size: 9pt, notice)) }
#for node in report.blocks { show-node(node) }
