// The way from a report to a source and back. A place is `E3.2`, the second citation of the quote E3, or an id.

import { $, all } from "./app.js";

const cited = (button) => document.getElementById(button.getAttribute("popovertarget")).dataset.cites.split(" ");
const citing = (quote) => all(".reader .cite[popovertarget]").filter((button) => cited(button).includes(quote));
let opener;

function placeOf(link) {
  if (link.closest(".grid")) return "grid";
  if (link.closest(".sources") || !opener) return "sources";
  const [quote] = cited(opener);
  return `${quote}.${citing(quote).indexOf(opener) + 1 || 1}`;
}

// On a phone the evidence is a sheet over the foot of the page, and the claim must stay above it.
function keepInView(button) {
  const sheet = button.popoverTargetElement.getBoundingClientRect(), { right, bottom } = button.getBoundingClientRect();
  if (sheet.left <= 0 && right > sheet.left && bottom > sheet.top - 24) scrollBy(0, bottom - sheet.top + 24);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest(".cite[popovertarget], .verdict[popovertarget]"), link = target.closest(".open-source");
  if (button) requestAnimationFrame(() => button.popoverTargetElement.matches(":popover-open") && keepInView(button));
  opener = button ?? opener;
  if (!link || !$(".reader")) return;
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
