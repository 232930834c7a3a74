// Marks where the reader is in a report: the section in the contents, and the citation that is open.

import { $, all } from "./app.js";
import "./source_links.js";

function followReading() {
  const links = all(".contents a");
  const mark = () => {
    const current = links.findLast((link) => $(link.hash).getBoundingClientRect().top < innerHeight / 3);
    links.forEach((link) => (link.ariaCurrent = link === current ? "location" : null));
  };
  addEventListener("scroll", mark, { passive: true });
  mark();
}

function markOpenCitation() {
  let opener;
  document.addEventListener("click", (event) => (opener = event.target.closest(".cite, .verdict")));
  document.addEventListener("toggle", ({ target: popup, newState }) => {
    if (!popup.matches(":is(main, .draft-section) > .evidence")) return;
    all(`.open[popovertarget="${popup.id}"]`).forEach((button) => button.classList.remove("open"));
    if (newState !== "open") return;
    opener?.classList.add("open");
    popup.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }, { capture: true });
}

if ($(".reader")) followReading();
markOpenCitation();
