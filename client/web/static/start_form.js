// The fields that the forms which start a run share.

import { $, all } from "./app.js";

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
