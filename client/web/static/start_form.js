// The fields that the forms which start a run share.

import { $, all, element } from "./app.js";

const form = $("form.ask"), backends = all("[name='settings.search_api']"), note = $("#web-off");
const model = $("[name='settings.model']"), cost = $("[name='settings.max_cost']");

// As on the command line, documents turn web search off until it is asked for.
form.addEventListener("change", ({ target }) => {
  if (backends.includes(target)) note.hidden = !hasDocuments() || backends.some((backend) => backend.checked);
  if (!("private" in target.dataset)) return;
  backends.forEach((backend) => (backend.checked = !hasDocuments()));
  note.hidden = !hasDocuments() || !backends.length;
});

function hasDocuments() {
  const isChosen = (field) => (field.type === "checkbox" ? field.checked : field.value && field.value !== "none");
  return "always" in note.dataset || form.kb?.type === "hidden" || all("[data-private]").some(isChosen);
}

// No limit on cost can be kept for a model with no price.
function showCost() {
  cost.parentElement.hidden = cost.disabled = "unpriced" in model.selectedOptions[0].dataset;
}
model.addEventListener("change", showCost);
addEventListener("pageshow", showCost);

form.addEventListener("again", ({ detail: { id, documents } }) => {
  if (!documents.length) return;
  const tick = element("input", { type: "checkbox", name: "documents_of", value: id, checked: true });
  Object.assign(tick.dataset, { list: "", private: "" });
  const label = element("label", { className: "tick" }), more = documents.length > 5 ? ` and ${documents.length - 5} more` : "";
  label.append(tick, `Use the same documents: ${documents.slice(0, 5).join(", ")}${more}`);
  $("[name=documents]").closest(".fields").after(label);
});
