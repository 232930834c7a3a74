// Sets the tree of `layout.py`. The report arrives as data and is never evaluated, so its text stays text.
#let report = json("report.json")
#let (accent, faint, hairline) = (rgb("#1f5a8c"), luma(95), 0.5pt + luma(200))
#let marks = (unsupported: rgb("#b3261e"), partial: rgb("#8a5a00"))
#let sides = (left: left, center: center, right: right, aligned: left)

#set document(title: report.name)
#set page(paper: "a4", margin: (x: 2.4cm, y: 2.4cm), numbering: "1")
#set text(font: ("Libertinus Serif", ..report.fonts), size: 11pt, lang: report.language)
#set par(leading: 0.7em, spacing: 1.15em)
#set list(indent: 0.4em)
#set enum(indent: 0.4em)
#show heading: set block(above: 1.6em, below: 0.9em)
#show raw: set text(font: ("DejaVu Sans Mono", ..report.fonts))
#show math.equation: set text(font: ("New Computer Modern Math", ..report.fonts))
// Lines may break between these boxes, which add nothing to the text that is copied out.
#let by-letter(it) = it.text.clusters().map(box).join()
// An address or a hash would otherwise run off the page.
#show regex("[!-~]{32,}"): by-letter

#let formula(node) = {
  let (kind, children) = (node.kind, node.children)
  let part(index) = formula(children.at(index))
  let optional(index) = if children.at(index).kind != "group" or children.at(index).children != () { part(index) }
  if kind == "symbol" { [#symbol(node.text)] }
  else if kind == "name" { math.op(node.text, limits: node.text in ("lim", "max", "min", "sup", "inf")) }
  else if kind == "words" { math.upright(node.text) }
  else if kind == "fraction" { math.frac(part(0), part(1)) }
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
// The words that are too wide for a column, and that no hyphen will break.
#let too-wide(node, width, style) = {
  if node.kind in ("text", "code", "verdict") {
    let drawn(word) = style(if node.kind == "code" { raw(word) } else if node.kind == "verdict" { text(0.85em, strong(word)) } else { word })
    let hyphenates(word) = (
      node.kind != "code" and regex("^\\W?\\p{Lu}?\\p{Ll}+\\W{0,2}$") in word
        and measure(drawn(word), width: width).height > measure(drawn(word)).height
    )
    let words = node.text.matches(regex(word-letter + "{3,}")).map(found => found.text)
    words.filter(word => measure(drawn(word)).width > width and not hyphenates(word))
  } else {
    node.children.map(child => too-wide(child, width, if node.kind == "strong" { strong } else { style })).flatten()
  }
}

#let show-node(node) = {
  let (kind, children) = (node.kind, node.children)
  let all(nodes) = nodes.map(show-node).sum(default: [])
  if kind == "text" { node.text }
  else if kind == "citation" {
    sym.wj + link(label("source-" + str(node.number)), text(fill: accent, super(typographic: false, size: 0.72em, "[" + str(node.number) + "]")))
  }
  else if kind == "paragraph" { par(all(children)) }
  else if kind == "title" { block(below: 1.4em, text(size: 21pt, weight: "bold", all(children))) }
  else if kind == "heading" { heading(level: node.number, all(children)) }
  else if kind == "emph" { emph(all(children)) }
  else if kind == "strong" { strong(all(children)) }
  else if kind == "strike" { strike(all(children)) }
  else if kind == "faint" { text(fill: faint, size: 0.9em, all(children)) }
  else if kind == "link" { link(node.text, text(fill: accent, all(children))) }
  else if kind == "code" { raw(node.text) }
  else if kind == "break" { linebreak() }
  else if kind == "rule" { line(length: 100%, stroke: hairline) }
  else if kind == "verdict" { text(fill: marks.at(node.style, default: faint), size: 0.85em, weight: "bold", " (" + node.text + ")") }
  else if kind == "math" { math.equation(formula(children.first())) }
  else if kind == "equation" { pad(y: 0.3em, align(center, fitted(math.equation(block: true, formula(children.first()))))) }
  else if kind == "listing" {
    block(width: 100%, fill: luma(245), inset: 8pt, radius: 2pt, raw(node.text, block: true, lang: node.style))
  }
  else if kind == "quote" { block(stroke: (left: 1.5pt + luma(200)), inset: (left: 9pt, y: 2pt), all(children)) }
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
    let picture = if file == none { [] } else { image(file) }
    figure(picture, numbering: none, caption: text(size: 0.9em, fill: faint, all(children)))
  }
  else if kind == "table" {
    let head = children.first().children
    set text(size: if head.len() > 6 { 8pt } else { 9.5pt }, hyphenate: true)
    let (inset, whole) = (6pt, head.map(cell => cell.number).sum())
    layout(room => {
      let show-cell(cell, style: it => it) = {
        let wide = too-wide(cell, room.width * cell.number / whole - 2 * inset, style)
        if wide == () { return style(all(cell.children)) }
        show regex(word-letter + "{" + str(calc.min(..wide.map(word => word.codepoints().len()))) + ",}"): by-letter
        style(all(cell.children))
      }
      table(
        columns: head.map(cell => cell.number * 1fr),
        align: head.map(cell => sides.at(cell.style)),
        stroke: (x: none, y: hairline),
        fill: (_, row) => if row == 0 { luma(240) },
        inset: inset,
        table.header(..head.map(show-cell.with(style: strong))),
        ..children.slice(1).map(row => row.children.map(cell => table.cell(breakable: row.style != "whole", show-cell(cell)))).flatten(),
      )
    })
  }
  else if kind == "source" {
    set text(size: 10pt)
    set par(leading: 0.55em, spacing: 0.8em)
    let entry = grid(columns: (2.4em, 1fr), "[" + str(node.number) + "]", show-node(children.first()))
    [#block(above: 1.3em, sticky: children.len() > 1, entry)#label("source-" + str(node.number))]
    pad(left: 2.4em, text(size: 9pt, all(children.slice(1))))
  }
  else { panic("No rule sets a node of the kind " + kind) }
}

#for notice in report.notices { block(width: 100%, fill: rgb("#fff4d6"), inset: 8pt, text(size: 9pt, notice)) }
#for node in report.blocks { show-node(node) }
