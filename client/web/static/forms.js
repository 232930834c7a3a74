// Sends each form with `data-api` to the HTTP API, as JSON. `data-then` says what follows: `open` the run that it
// started, go to the `history`, `reload`, or else stay. A form's own script may listen for `body` and `sent`.

import { $, all, request, say } from "./app.js";
import { idFor, settle } from "./request_ids.js";

const sending = new Set();
export const isSending = () => sending.size > 0;

function documentsOf(input) {
  const files = [...input.files], most = input.dataset.megabytes;
  if (files.reduce((sum, file) => sum + file.size, 0) > most * 1e6) {
    throw new Error(`The documents are over ${most} MB together. Choose fewer.`);
  }
  return Promise.all(files.map((file) => new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`Cannot read ${file.name}. Choose it again.`));
    reader.readAsDataURL(file);
  })));
}

async function bodyOf(form) {
  const body = {};
  for (const field of all("[name]:enabled", form)) {
    const [name, group] = field.name.split(".").reverse();
    const target = group ? (body[group] ??= {}) : body;
    if (field.type === "file") target[name] = field.multiple ? await documentsOf(field) : (await documentsOf(field))[0];
    else if ("list" in field.dataset) (target[name] ??= []).push(...(field.checked === false ? [] : field.value.split(",")));
    else if (field.type === "checkbox") target[name] = field.checked;
    else if (field.value === "" || (field.type === "radio" && !field.checked)) continue;
    else target[name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  if (form.dataset.then === "open") (body.settings ??= {}).time_zone = timeZone(); // It starts a run.
  form.dispatchEvent(new CustomEvent("body", { detail: body }));
  return body;
}

function timeZone() {
  const name = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (name && name !== "Etc/Unknown") return name;
  const behind = new Date().getTimezoneOffset();
  return (behind > 0 ? "-" : "+") + new Date(Math.abs(behind) * 60000).toISOString().slice(11, 16);
}

async function send(form) {
  const { api, method = "POST", then, turn } = form.dataset, body = await bodyOf(form);
  const takesId = method === "POST" && (then === "open" || api.startsWith("runs/"));
  if (takesId) body.id ??= idFor([api, turn, body]);
  const headers = { "Content-Type": "application/json" };
  const response = await request(`/api/v1/${api}`, { method, headers, body: JSON.stringify(body) });
  const reply = await response.json().catch(() => null);
  if (takesId && !reply) throw new Error("The reply was cut off. Try again; nothing is done twice.");
  if (takesId && then !== "open") settle(body.id); // A run's id is settled by its page.
  if (reply?.outcome === "refused") throw new Error(reply.message);
  return reply ?? {};
}

// What was typed while the request was on its way stays.
function clear(field, sent) {
  if (!field.value.startsWith(sent)) return;
  field.setRangeText("", 0, sent.length);
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("submit", async (event) => {
  const form = event.target, { api, then, confirm: question } = form.dataset;
  if (!api) return;
  event.preventDefault();
  const typed = all(":is(input, textarea)[id]", form).filter((field) => field.type.startsWith("text")).map((field) => [field, field.value]);
  // Not by the form itself, which a live page may replace. The next steer need not wait for this one.
  const key = then ? api : JSON.stringify([api, typed.map(([, text]) => text)]);
  if (sending.has(key) || (question && !confirm(question))) return;
  const button = form.querySelector("button:not([type=button])");
  const done = () => {
    sending.delete(key);
    button.ariaDisabled = null;
  };
  sending.add(key);
  button.ariaDisabled = "true"; // A disabled button would lose the focus.
  $(".toast")?.remove();
  try {
    const reply = await send(form);
    form.dispatchEvent(new CustomEvent("sent", { detail: reply }));
    if (then) addEventListener("pagehide", done, { once: true }); // The next page may be slow to come.
    if (then === "open") return location.assign(`/runs/${reply.id}`);
    if (then === "history") return location.replace("/runs");
    if (then === "reload") return location.reload();
    typed.forEach(([field, text]) => clear(field, text));
    if (reply.outcome && reply.message) say(reply.message, "running");
  } catch (error) {
    say(error.message);
  }
  done();
});

// A browser cannot point at a bad value in a closed panel, and would just do nothing.
document.addEventListener("invalid", ({ target }) => {
  all("details").filter((panel) => panel.contains(target)).forEach((panel) => (panel.open = true));
}, true);

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
