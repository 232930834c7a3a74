// Menus, and the downloads in them.

import { all, element, request, say } from "./app.js";

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(".menu[open]").forEach((menu) => menu.querySelector("summary").click());
});

document.addEventListener("click", async (event) => {
  all(".menu[open]").forEach((menu) => (menu.open = menu.querySelector("summary") === event.target));
  const link = event.target.closest("a[data-download]");
  if (!link) return;
  event.preventDefault(); // Fetched, so that a failure is said here and not saved as a file.
  download(link.href);
});

export async function download(url, options) {
  try {
    const response = await request(url, options);
    const file = response.headers.get("Content-Disposition").match(/filename="(.*)"/)[1];
    // The run's id stays in the name, and tells the versions apart.
    const title = document.querySelector(".opening h1")?.textContent.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim();
    const name = title ? `${[...title].slice(0, 60).join("").trim()} - ${file}` : file;
    element("a", { href: URL.createObjectURL(await response.blob()), download: name }).click();
    if (response.headers.has("Longdive-Warning")) say(decodeURIComponent(response.headers.get("Longdive-Warning")), "waiting");
  } catch (error) {
    say(error.message);
  }
}
