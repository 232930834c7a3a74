// What every page and script shares. The server renders the pages; the other scripts each add one thing to them.

import { signInAgain } from "./session.js";

export const $ = (selector) => document.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const UNREACHABLE = "The server is out of reach. Try again in a moment.";

export function say(text, tone = "failed") {
  $(".toast")?.remove();
  const toast = element("p", { className: `toast notice ${tone}`, role: "alert" });
  ($("dialog[open]") ?? document.body).append(toast); // An open dialog covers the page.
  toast.textContent = text;
  toast.onclick = () => toast.remove();
  setTimeout(() => toast.remove(), tone === "failed" ? 20000 : 6000);
}

export async function request(url, options) {
  const headers = { ...options?.headers, "Longdive-App": "1" }; // Messages then name controls, and not settings.
  const response = await fetch(url, { ...options, headers }).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (response.ok) return response;
  if (response.status === 401) signInAgain();
  throw new Error((await response.json().catch(() => ({}))).detail ?? UNREACHABLE);
}

export function showLocalTimes(within) {
  for (const time of all("time", within)) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
$("#theme")?.addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.theme = root.dataset.theme;
});

// Going back shows a page as it was, perhaps with a run that has since ended or been deleted.
addEventListener("pageshow", async ({ persisted }) => {
  const [{ type, transferSize }] = performance.getEntriesByType("navigation");
  if (!persisted && (type !== "back_forward" || transferSize)) return;
  if (!$("form.ask")) return location.reload();
  if (!$("#recent")) return; // A reload would empty the form.
  const fresh = await request(location.href, { cache: "reload" }).then((response) => response.text(), () => "");
  $("#recent").replaceChildren(...(new DOMParser().parseFromString(fresh, "text/html").querySelector("#recent")?.childNodes ?? []));
  showLocalTimes($("#recent"));
});
showLocalTimes(document);
