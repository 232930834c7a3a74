// Starts a revision from the toolbar, a section's heading or selected text. forms.js sends the form.

import { $, all, element } from "./app.js";
import { askedColumns } from "./column_fields.js";

const dialog = $("#revise"), form = dialog.querySelector("form"), prose = $("article.prose");
const ticks = all("#revise-sections input"), table = $("#revise-table"), passage = $("#revise-passage"), offer = $("#revise-selection");
const tickOf = (heading) => ticks.find((tick) => tick.dataset.heading === heading.id);
let selected, shown = "", pressing = false;

function showSections() {
  const names = ticks.filter((tick) => tick.checked).map((tick) => tick.nextSibling.textContent);
  if (ticks.length) $("#revise-sections b").textContent = names.join(" · ") || (shown ? "Where the selected words are" : "The whole report");
}

function showPassage(words) {
  passage.querySelector("blockquote").textContent = shown = words;
  passage.hidden = !words;
  showSections();
}

function open(headings = [], words = "") {
  ticks.forEach((tick) => (tick.checked = headings.some((heading) => tickOf(heading) === tick)));
  if (table) table.open ||= headings.some((heading) => heading.id === table.dataset.heading);
  showPassage(words);
  offer.hidden = true;
  dialog.showModal();
}

// The button follows its heading, so that it is no part of the heading's name.
for (const heading of all("h2[id]", prose).filter((one) => tickOf(one) || one.id === table?.dataset.heading)) {
  const name = tickOf(heading)?.nextSibling.textContent ?? "the table";
  const button = element("button", { type: "button", className: "quiet", textContent: "Revise", lang: "en", ariaLabel: `Revise ${name}` });
  const row = element("div", { className: "revisable" });
  button.onclick = () => open([heading]);
  heading.before(row);
  row.append(heading, button);
}

function wordsOf(range) {
  const copy = range.cloneContents();
  all(".cites, button", copy).forEach((part) => part.remove());
  all("p, li, h2, h3, h4, h5, h6, th, td, pre, br", copy).forEach((block) => block.after(" "));
  return copy.textContent.replace(/\s+/g, " ").trim();
}

// Null unless all of it is text that a writer wrote: not the grid, the limits or the sources.
function chosenText() {
  const selection = getSelection();
  if (selection.isCollapsed || !prose.contains(selection.getRangeAt(0).startContainer)) return null;
  const range = selection.getRangeAt(0), headings = all("h2[id]", prose), words = wordsOf(range);
  const touched = [null, ...headings].filter((heading, n) => {
    const part = new Range();
    part.selectNodeContents(prose);
    if (heading) part.setStartBefore(heading);
    if (headings[n]) part.setEndBefore(headings[n]);
    if (part.comparePoint(range.startContainer, range.startOffset) > 0 || part.comparePoint(range.endContainer, range.endOffset) < 0) return false;
    if (part.isPointInRange(range.startContainer, range.startOffset)) part.setStart(range.startContainer, range.startOffset);
    if (part.isPointInRange(range.endContainer, range.endOffset)) part.setEnd(range.endContainer, range.endOffset);
    return wordsOf(part); // A triple click ends inside the next heading, and takes none of it.
  });
  if (!words || touched.some((heading) => heading && !tickOf(heading))) return null;
  return { words, headings: touched.includes(null) ? [] : touched, range };
}

// It stands under the selection, since a phone's own menu stands above.
function offerRevision() {
  if (pressing || dialog.open || document.activeElement === offer) return;
  offer.hidden = !(selected = chosenText());
  if (!selected) return;
  const last = [...selected.range.getClientRects()].findLast((box) => box.width && box.height < 60) ?? selected.range.getBoundingClientRect();
  const left = Math.min(last.right - offer.offsetWidth / 2, document.documentElement.clientWidth - offer.offsetWidth - 8);
  offer.style.left = `${scrollX + Math.max(8, left)}px`;
  offer.style.top = `${scrollY + last.bottom + (matchMedia("(pointer: coarse)").matches ? 28 : 8)}px`;
}

let waiting;
for (const [target, name] of [[document, "selectionchange"], [window, "resize"], [offer, "blur"]]) {
  target.addEventListener(name, () => {
    clearTimeout(waiting);
    waiting = setTimeout(offerRevision, 150);
  });
}
// A tap on the button clears the selection before it counts as a click.
document.addEventListener("pointerdown", ({ target }) => (pressing = target === offer));
offer.onmousedown = (event) => event.preventDefault();
offer.onpointercancel = () => (pressing = false);
offer.onclick = () => {
  pressing = false;
  open(selected.headings, selected.words);
};
document.addEventListener("keydown", (event) => {
  if (offer.hidden) return;
  if (event.key === "Escape") offer.hidden = true;
  if (event.key !== "Tab" || event.shiftKey) return;
  if (document.activeElement === offer) {
    // Tab goes on from the selection, and not from the page's end.
    offer.hidden = true;
    offer.blur();
    return getSelection().collapseToEnd();
  }
  event.preventDefault();
  offer.focus();
});

form.addEventListener("again", ({ detail: { sections, selection } }) => {
  open(ticks.filter((tick) => sections.includes(tick.value)).map((tick) => ({ id: tick.dataset.heading })), selection);
});
$("#revise-all").onclick = () => (offer.hidden ? open() : offer.onclick());
dialog.querySelector("[data-close]").onclick = () => dialog.close();
passage.querySelector("button").onclick = () => {
  showPassage("");
  form.instruction.focus();
};
form.addEventListener("change", () => {
  showSections();
  const web = $("#revise-web:not([data-always])"); // Documents make a run private.
  if (web) web.hidden = web.disabled = !form.documents.files.length;
});
form.addEventListener("body", ({ detail: body }) => {
  body.sections = ticks.filter((tick) => tick.checked).map((tick) => tick.value);
  if (shown) body.selection = shown;
  if (!table) return;
  body.rows = (body.rows ?? "").split("\n").map((name) => name.trim()).filter(Boolean);
  body.columns = [...all("[data-column]:checked").map((tick) => ({ name: tick.dataset.column })), ...askedColumns()];
});
