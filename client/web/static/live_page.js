// Keeps a run's page up to date.

import { $, all, showLocalTimes } from "./app.js";
import { isSending } from "./forms.js";

const CONTROLS = "input, select, textarea, button, summary, a, [tabindex]";
// What makes a control the same one after its part is replaced. Its position does not.
const identity = (control) => control.id || [control.closest("[id]").id, control.tagName, control.href, control.matches("summary") || control.textContent].join();

// Replaces a part of the page, and keeps what the reader has typed, opened or focused in it.
function swap(part, fresh) {
  const focused = part !== document.activeElement && part.contains(document.activeElement) && identity(document.activeElement);
  const kept = all(":is(input, select, textarea, details)[id]", part);
  part.replaceChildren(...fresh.childNodes);
  for (const old of kept) {
    const now = document.getElementById(old.id);
    if (now?.matches("details")) now.open = old.open;
    else if (now) now.replaceWith(Object.assign(old, { placeholder: now.placeholder }));
  }
  if (focused) {
    const same = all(CONTROLS, part).find((control) => identity(control) === focused && !control.disabled);
    // If it is gone, Enter does nothing, and Tab goes on from here.
    (same ?? Object.assign(part, { tabIndex: -1 })).focus({ preventScroll: true });
  }
  showLocalTimes(part);
}

function showEnding() {
  if (!document.dispatchEvent(new Event("ended", { cancelable: true }))) return;
  scrollTo(0, 0); // A reload keeps the place, and the outcome is at the top.
  location.reload();
}

function followRun(page) {
  const shown = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
  let stream, after = page.dataset.after, stale = false, refreshedAt = Date.now();

  async function refresh() {
    const response = await fetch(location.pathname, { headers: { Accept: "text/html" } });
    if (response.status > 500) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!fresh.querySelector("#progress:not([data-finished])")) return true;
    for (const part of all("[data-live]", fresh)) {
      if (shown.get(part.id) === part.innerHTML) continue;
      shown.set(part.id, part.innerHTML);
      swap(document.getElementById(part.id), part);
    }
    document.dispatchEvent(new Event("refreshed"));
  }

  async function tick() {
    // A browser allows a server only six connections, so a tab in the background gives its own up.
    if (document.hidden) stream?.close();
    else if (!stream || (stream.readyState === EventSource.CLOSED && Date.now() - refreshedAt > 2000)) {
      stream = new EventSource(`/api/v1/runs/${page.dataset.run}/events?after=${after}`);
      stream.onmessage = (event) => ([after, stale] = [event.lastEventId, true]);
    }
    const began = Date.now();
    // Spend and time move on without an event.
    if (!document.hidden && (stale || Date.now() - refreshedAt > 2000)) {
      [stale, refreshedAt] = [false, Date.now()];
      try {
        // A reload would lose a reply: to a steer, or to Delete, which has its own page to go to.
        if ((await refresh()) && !isSending()) return showEnding();
        $("#offline").hidden = true;
      } catch {
        $("#offline").hidden = false;
      }
    }
    // A large run's page takes longer to make, and the server may also be the run's worker.
    setTimeout(tick, Math.min(Math.max(300, 5 * (Date.now() - began)), 5000));
  }
  tick();
}

if ($("#progress:not([data-finished])")) followRun($("#progress"));
