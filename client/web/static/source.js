// Scrolls a source to its quote, zooms its pages, and turns them by key. The links work without it.

import { $, all } from "./app.js";

const ZOOMS = [0.5, 0.75, 1, 1.5, 2, 3];
let zoom = ZOOMS.includes(+sessionStorage.zoom) ? +sessionStorage.zoom : 1;

function showQuote() {
  // The overlay is drawn last line first, so that the quote lies over all else.
  const first = all(".leaf svg").map((page) => all(".quote, .image", page).at(-1)).find(Boolean) ?? $("section > .prose .quote");
  if (!first) return;
  const { top } = first.getBoundingClientRect(), isSeen = top > $(".tools").getBoundingClientRect().bottom && top < innerHeight * 0.65;
  first.scrollIntoView({ block: isSeen ? "nearest" : "center", inline: "nearest" });
}

function setZoom(step) {
  zoom = sessionStorage.zoom = ZOOMS[ZOOMS.indexOf(zoom) + step] ?? zoom;
  $(".leaves").style.setProperty("--zoom", zoom);
  $(".zoom output").value = `${zoom * 100}%`;
  if (step) showQuote();
}

if ($(".zoom")) {
  $(".zoom").hidden = false;
  $("#zoom-in").onclick = () => setZoom(1);
  $("#zoom-out").onclick = () => setZoom(-1);
  setZoom(0);
}

for (const text of all(".page-text")) {
  text.open = sessionStorage.pageText === "true";
  text.addEventListener("toggle", () => (sessionStorage.pageText = text.open));
}

// The button that led here keeps the focus, so that Enter steps on.
$(".tools").addEventListener("click", ({ target }) => (sessionStorage.step = target.closest("a")?.id ?? ""));
document.getElementById(sessionStorage.step)?.focus({ preventScroll: true });
sessionStorage.removeItem("step");

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, .frame, .scroll, .quoted-rows, pre") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!getSelection().isCollapsed) return; // Shift and an arrow extend it.
  const keys = `${event.shiftKey ? "Shift+" : ""}${event.key}`;
  all(".tools [aria-keyshortcuts]").find((link) => link.ariaKeyShortcuts === keys)?.click();
});

// A search's results are in the address that led here.
const from = document.referrer && new URL(document.referrer), back = $(".back");
if (from && back.pathname.startsWith("/kb/")) {
  if (from.pathname === back.pathname) sessionStorage[back.pathname] = from.search;
  back.search = sessionStorage[back.pathname] ?? "";
}

if (performance.getEntriesByType("navigation")[0].type === "navigate") showQuote();
