// Making, asking and removing from a knowledge base. forms.js sends the forms.

import { $, showLocalTimes } from "./app.js";

// Without a reload, which would end the uploads and empty the question.
export async function refreshFiles() {
  const html = await fetch(location.href).then((response) => response.text(), () => "");
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("#files");
  if (!fresh) return;
  const hadFocus = $("#files").contains(document.activeElement), filter = $("#filter");
  const focused = filter === document.activeElement ? filter : fresh;
  if (filter) fresh.querySelector("#filter")?.replaceWith(filter);
  $("#files").replaceWith(fresh);
  $("#uses").hidden = fresh.dataset.held === "0";
  if (hadFocus) focused.focus({ preventScroll: true });
  showLocalTimes(fresh);
}

$("#create")?.addEventListener("body", ({ detail: body }) => (body.name = body.name.trim().replace(/\s+/g, "-")));
$("#create")?.addEventListener("sent", ({ detail: base }) => location.assign(`/kb/${encodeURIComponent(base.name)}`));
$("#remove-base form")?.addEventListener("sent", () => setTimeout(() => location.replace("/kb"))); // After the uploads are dropped.
document.addEventListener("sent", ({ target: form }) => form.closest(".files") && refreshFiles(), true);

const ask = $("form.ask");
if (ask) {
  const showMode = () => {
    const isTable = ask.elements.mode.value === "table";
    ask.dataset.api = isTable ? "tables" : "runs";
    $("#table-columns").hidden = ask.elements.columns.disabled = !isTable;
  };
  ask.addEventListener("change", showMode);
  ask.addEventListener("body", ({ detail: body }) => {
    if (body.mode !== "table") return;
    const columns = (body.columns ?? "").split("\n").map((name) => name.trim()).filter(Boolean);
    Object.assign(body, { mode: "deep", row_per_document: true, columns });
  });
  addEventListener("pageshow", ({ persisted }) => {
    showMode(); // Going back restores the choice, with no event of its own.
    if (persisted || performance.getEntriesByType("navigation")[0].type === "back_forward") refreshFiles();
  });
}
