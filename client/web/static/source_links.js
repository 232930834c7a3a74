// The way from a report to a source and back. A place is `E3.2`, the second citation of the quote E3;
// `cell.2.ROW`, which grid.js goes to; or an id.

import { $, all } from "./app.js";

const cited = (button) => document.getElementById(button.getAttribute("popovertarget")).dataset.cites.split(" ");
const citing = (quote) => all(".reader .cite[popovertarget]").filter((button) => cited(button).includes(quote));
const askedCell = () => $(".grid .asking [tabindex='0']");
let opener;

function placeOf(link) {
  const cell = askedCell();
  if (link.closest(".grid")) return cell ? `cell.${cell.cellIndex}.${cell.parentElement.dataset.id}` : "grid";
  if (!$(".reader")) return "draft";
  if (link.closest(".sources") || !opener) return "sources";
  const [quote] = cited(opener);
  return `${quote}.${citing(quote).indexOf(opener) + 1 || 1}`;
}

// On a phone the evidence is a sheet over the foot of the page, and the claim must stay above it.
document.addEventListener("toggle", ({ target, newState }) => {
  const claim = target.closest(".grid") ? askedCell() : opener;
  if (!target.matches(".evidence") || newState !== "open" || !claim) return;
  const sheet = target.getBoundingClientRect(), hidden = claim.getBoundingClientRect().bottom + 24 - sheet.top;
  if (sheet.left <= 0 && hidden > 0) scrollBy(0, hidden);
  // Beside the text it changes sides, if it would cover the citation. The grid chooses its own side.
  if (sheet.left <= 0 || target.closest(".grid")) return;
  target.classList.remove("left");
  target.classList.toggle("left", claim.getBoundingClientRect().right > target.getBoundingClientRect().left);
}, true);

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".cite[popovertarget], .verdict[popovertarget]"), link = target.closest(".open-source");
  opener = button ?? opener;
  if (!link) return;
  const url = new URL(link.href);
  url.searchParams.set("from", placeOf(link));
  link.href = url;
});

function goToPlace() {
  const [, quote, count] = location.hash.match(/^#(E\d+)\.(\d+)$/) ?? [];
  const buttons = quote ? citing(quote) : [], button = buttons[count - 1] ?? buttons.at(-1);
  if (!button) return (quote || location.hash === "#grid") && ($(".grid") ?? $("#sources"))?.scrollIntoView();
  button.scrollIntoView({ block: "center" });
  button.focus({ preventScroll: true, focusVisible: true });
  button.closest("p, li, td, th, h2, h3, h4")?.classList.add("returned");
}
if ($(".reader")) goToPlace();
