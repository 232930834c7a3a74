// Brings words from one page to the next: a run that is asked again, and a steer that its run ended too soon to take.

import { $, all, element, request, say } from "./app.js";

const formFor = (api) => all("form[data-api]").find((form) => form.dataset.api === api);
const textOf = (form) => form?.querySelector("[name=question], [name=instruction]");

function setField(field, value) {
  if (field.type === "checkbox") field.checked = Array.isArray(value) ? value.includes(field.value) : value;
  else if (field.type === "radio") field.checked = field.value === value;
  else if (!field.options || [...field.options].some((option) => option.value === value)) field.value = value ?? "";
  if (field.checked !== false || field.type === "checkbox") field.dispatchEvent(new Event("change", { bubbles: true }));
}

function reveal(field) {
  if (field.closest("#revise:not([open])")) $("#revise-all").click();
  all("details").filter((panel) => panel.contains(field)).forEach((panel) => (panel.open = true));
  field.focus();
}

async function askAgain(id) {
  const filled = await (await request(`/runs/${encodeURIComponent(id)}/form`)).json(), form = formFor(filled.api);
  if (!form || textOf(form)?.value) return; // Going back has restored what was typed.
  form.dispatchEvent(new CustomEvent("again", { detail: { ...filled, id } }));
  for (const [name, value] of Object.entries(filled.fields)) {
    for (const field of [...form.elements].filter((field) => field.name === name)) {
      setField(field, value);
      if (field.closest("details")) field.closest("details").open = true;
    }
  }
  reveal(textOf(form) ?? form.querySelector("button"));
}

function offerUnsent(key, run) {
  const text = sessionStorage[key], notice = element("div", { className: "notice waiting unsent", role: "status" });
  const actions = element("div", { className: "actions" });
  function offer(label, act) {
    actions.append(element("button", { type: "button", textContent: label, onclick() {
      sessionStorage.removeItem(key);
      notice.remove();
      act();
    } }));
  }
  for (const [path, label] of [["revise", "Use it to revise"], ["follow-up", "Use it to follow up"]]) {
    const field = textOf(formFor(`runs/${run}/${path}`));
    if (field) offer(label, () => reveal(Object.assign(field, { value: text })));
  }
  offer("Discard it", () => {});
  notice.append(element("p", { textContent: "The run ended before it could take your steer:" }), element("p", { className: "lead", dir: "auto", textContent: text }), actions);
  ($(".opening") ?? $("#turn"))?.append(notice);
}

const run = location.pathname.match(/^\/runs\/([^/]+)/)?.[1], key = `steer:${run}`;
if ($("#steer")) {
  $("#steer").value ||= sessionStorage[key] ?? "";
  document.addEventListener("input", ({ target }) => target.id === "steer" && (sessionStorage[key] = target.value));
} else if (sessionStorage[key]?.trim()) offerUnsent(key, run);

const again = new URLSearchParams(location.search).get("again");
if (again) askAgain(again).catch((error) => say(error.message));
