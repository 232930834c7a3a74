// The server renders every page. This sends forms to the HTTP API, and keeps a run's page up to date.

const $ = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const UNREACHABLE = "The server is out of reach. Try again in a moment.";

export function say(text, tone = "failed") {
  $(".toast")?.remove();
  const toast = Object.assign(document.createElement("p"), { className: `toast notice ${tone}`, role: "alert" });
  document.body.append(toast);
  toast.textContent = text;
  toast.onclick = () => toast.remove();
  setTimeout(() => toast.remove(), tone === "failed" ? 20000 : 6000);
}

export async function request(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).detail ?? UNREACHABLE);
}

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
  form.dispatchEvent(new CustomEvent("body", { detail: body })); // A form's own script may add to it.
  return body;
}

function timeZone() {
  const name = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (name && name !== "Etc/Unknown") return name;
  const behind = new Date().getTimezoneOffset();
  return (behind > 0 ? "-" : "+") + new Date(Math.abs(behind) * 60000).toISOString().slice(11, 16);
}

document.addEventListener("submit", async (event) => {
  const form = event.target, { api, method, then, confirm: question } = form.dataset;
  if (!api) return;
  event.preventDefault();
  const button = form.querySelector("button:not([type=button])");
  if (button.disabled || (question && !confirm(question))) return;
  button.disabled = true;
  $(".toast")?.remove();
  try {
    const body = JSON.stringify(await bodyOf(form));
    const headers = { "Content-Type": "application/json" };
    const response = await request(`/api/v1/${api}`, { method: method ?? "POST", headers, body });
    const reply = await response.json().catch(() => ({}));
    if (reply.outcome === "refused") throw new Error(reply.message);
    if (then === "open") return location.assign(`/runs/${reply.id}`);
    if (then === "history") return location.assign("/runs");
    if (then === "reload") return location.reload();
    // The form may have been swapped meanwhile, with its text carried over.
    for (const field of all("input[id]", form)) field.value = (document.getElementById(field.id) ?? field).value = "";
    if (reply.outcome && reply.message) say(reply.message, "running");
  } catch (error) {
    say(error.message);
  } finally {
    button.disabled = false;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  if (event.key === "Escape") all(".menu[open]").forEach((menu) => menu.querySelector("summary").click());
});

document.addEventListener("click", async (event) => {
  all(".menu[open]").forEach((menu) => (menu.open = menu.querySelector("summary") === event.target));
  const link = event.target.closest("a[data-download]");
  if (!link) return;
  event.preventDefault(); // Fetched, so that a failure is said here and not saved as a file.
  try {
    const response = await request(link.href);
    const download = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    if (response.headers.has("Longdive-Warning")) say(decodeURIComponent(response.headers.get("Longdive-Warning")), "waiting");
  } catch (error) {
    say(error.message);
  }
});

// As on the command line, documents turn web search off until it is asked for.
for (const source of all("[data-private]")) {
  const backends = all("[name='settings.search_api']"), note = $("#web-off");
  source.addEventListener("change", () => {
    const hasDocuments = "always" in note.dataset || all("[data-private]").some((field) => field.value && field.value !== "none");
    backends.forEach((backend) => (backend.checked = !hasDocuments));
    note.hidden = !hasDocuments || !backends.length;
  });
  backends.forEach((backend) => backend.addEventListener("change", () => (note.hidden = true)));
}

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
$("#theme")?.addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.theme = root.dataset.theme;
});

function showLocalTimes(within) {
  for (const time of all("time", within)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

function followReading() {
  const links = all(".contents a");
  const mark = () => {
    const current = links.findLast((link) => $(link.hash).getBoundingClientRect().top < innerHeight / 3);
    links.forEach((link) => (link.ariaCurrent = link === current ? "location" : null));
  };
  addEventListener("scroll", mark, { passive: true });
  mark();
  let opener;
  document.addEventListener("click", (event) => (opener = event.target.closest(".cite, .verdict")));
  for (const popup of all("main > .evidence")) {
    popup.addEventListener("toggle", (event) => {
      all(`.open[popovertarget="${popup.id}"]`).forEach((button) => button.classList.remove("open"));
      if (event.newState !== "open") return;
      opener?.classList.add("open");
      popup.querySelector("mark")?.scrollIntoView({ block: "nearest" });
    });
  }
}

// Replaces a part of the page, and keeps what the reader has typed, opened or focused in it.
function swap(part, fresh) {
  const focusable = () => all("input, select, button, summary, a", part);
  const focused = part.contains(document.activeElement) && document.activeElement;
  const place = focusable().indexOf(focused);
  const kept = all("input[id], details[id]", part);
  part.replaceChildren(...fresh.childNodes);
  for (const old of kept) {
    const now = document.getElementById(old.id);
    if (now && old.matches("input")) now.replaceWith(old);
    else if (now) now.open = old.open;
  }
  if (focused) (focused.isConnected ? focused : focusable()[place])?.focus({ preventScroll: true });
  showLocalTimes(part);
}

function followRun(page) {
  const shown = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
  let stream, after = page.dataset.after, stale = false, refreshedAt = Date.now();

  async function refresh() {
    const response = await fetch(location.pathname, { headers: { Accept: "text/html" } });
    if (response.status > 500) throw new Error(UNREACHABLE);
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
        if (await refresh()) return location.reload();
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
if ($(".reader")) followReading();
showLocalTimes(document);
