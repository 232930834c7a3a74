// When a sign-in has ended: the way to the sign-in page and back, with what was typed.

const here = location.pathname + location.search;
const FIELDS = "main :is(input, select, textarea):not([type=file], [type=hidden], [type=password])";
const isTick = (field) => field.type === "checkbox" || field.type === "radio";

export function signInAgain() {
  location.assign(`/sign-in?${new URLSearchParams({ next: here })}${location.hash}`);
}

// Each under a name that the same page, loaded anew, gives it too.
function fields() {
  const uses = {};
  return [...document.querySelectorAll(FIELDS)].map((field) => {
    const name = field.id || field.name || field.dataset.part;
    return [`${name} ${(uses[name] = (uses[name] ?? 0) + 1)}`, field];
  });
}

function putBack(typed) {
  document.dispatchEvent(new CustomEvent("restoring", { detail: typed })); // A form's own script may add fields.
  for (const [name, field] of fields()) {
    const state = isTick(field) ? "checked" : "value";
    if (!(name in typed) || field[state] === typed[name] || (field.type === "radio" && !typed[name])) continue;
    field[state] = typed[name];
    for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, { bubbles: true }));
    for (let panel = field; (panel = panel.parentElement.closest("details")); ) panel.open = true;
  }
}

const left = JSON.parse(sessionStorage.left ?? "{}");
if (location.pathname === "/sign-in") {
  const isOnItsWayBack = left.address === new URLSearchParams(location.search).get("next");
  if (isOnItsWayBack) sessionStorage.left = JSON.stringify({ ...left, returns: true });
  else sessionStorage.clear();
  document.querySelector("#ended").hidden = !isOnItsWayBack;
} else {
  if (left.returns && left.address === here) addEventListener("load", () => putBack(left.typed));
  // A page cannot know that its reload will meet the sign-in page, so each leaves a note in its tab.
  addEventListener("pagehide", () => {
    const typed = Object.fromEntries(fields().map(([name, field]) => [name, isTick(field) ? field.checked : field.value]));
    sessionStorage.left = JSON.stringify({ address: here, typed });
  });
}
