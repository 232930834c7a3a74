// Keeps the draft on a run's page up to date. It fetches only the sections that have changed, and never takes the text
// from under its reader.

import { $, all, request } from "./app.js";
import "./source_links.js";

const draft = $("#draft"), place = $("#draft-sections");
let shown, wanted = [], isLoading = false, isPutOff = false;

function isInUse(part) {
  const selection = getSelection();
  return Boolean(part.querySelector(":popover-open")) || (!selection.isCollapsed && selection.containsNode(part, true));
}

function isInView(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

// A section keeps its element, so that the others need not move.
function fill(section, fresh) {
  if (section.dataset.version && section.dataset.version === fresh.dataset.version) {
    const [state, now] = [section.firstElementChild, fresh.firstElementChild];
    if (!state.isEqualNode(now)) state.replaceWith(now.cloneNode(true));
  } else if (isInUse(section)) isPutOff = true;
  else {
    const focused = all("button, a", section).indexOf(document.activeElement);
    section.replaceChildren(...fresh.cloneNode(true).childNodes);
    [section.className, section.dataset.version] = [fresh.className, fresh.dataset.version];
    all("button, a", section)[focused]?.focus({ preventScroll: true });
  }
}

function update() {
  const old = [...place.children], seen = old.filter(isInView);
  const anchor = draft.getBoundingClientRect().top < 0 && (seen.find(isInUse) ?? seen.find((one) => one.dataset.version));
  const before = anchor && anchor.getBoundingClientRect().top;
  let last;
  isPutOff = false;
  for (const fresh of wanted) {
    const sameHeading = old.filter((one) => one.dataset.heading === fresh.dataset.heading);
    const section = sameHeading.find((one) => one.dataset.version === fresh.dataset.version) ?? sameHeading[0];
    if (section) {
      old.splice(old.indexOf(section), 1);
      fill(section, fresh);
    }
    const next = section ?? fresh.cloneNode(true);
    const isInOrder = section && (!last || last.compareDocumentPosition(section) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!isInOrder && section && isInUse(section)) isPutOff = true;
    else if (!isInOrder) last ? last.after(next) : place.prepend(next);
    last = next;
  }
  for (const section of old) isInUse(section) ? (isPutOff = true) : section.remove();
  draft.hidden = !place.children.length;
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - before);
}

async function load() {
  const version = $("#draft-version").value;
  if (isLoading || version === shown) return;
  isLoading = true;
  try {
    const known = [...place.children].map((section) => section.dataset.version).filter(Boolean);
    const response = await request(`/runs/${$("#progress").dataset.run}/draft?known=${known}`);
    // With no draft left, the report is about to take its place.
    if (response.status !== 204) {
      wanted = [...new DOMParser().parseFromString(await response.text(), "text/html").body.children];
      update();
    }
    shown = version;
  } catch {
    // The page says that the server is out of reach, and its next refresh tries again.
  } finally {
    isLoading = false;
  }
}

// The page would now reload as the report, which its reader may prefer to open later.
function stayIfReading(event) {
  if (!isInUse(draft) && !(isInView(draft) && draft.getBoundingClientRect().top < 0)) return;
  event.preventDefault();
  $("#progress").classList.add("ended");
  $("#draft-ended").hidden = false;
  shown = undefined; // What was still to come will not be written.
  load();
}

if (draft) {
  const catchUp = () => isPutOff && !isLoading && update();
  document.addEventListener("refreshed", () => (catchUp(), load()));
  document.addEventListener("ended", stayIfReading);
  load();
}
