// The columns and rows of the form that starts a table. forms.js sends it.

import { addColumn, askedColumns, columns, part } from "./column_fields.js";

const form = document.querySelector("form[data-api=tables]");

function showWay() {
  const way = form.querySelector("[name=way]:checked").value;
  for (const group of form.querySelectorAll("[data-way]")) {
    group.hidden = group.querySelector("input, textarea").disabled = group.dataset.way !== way;
  }
}

form.addEventListener("body", ({ detail: body }) => {
  body.columns = askedColumns();
  body.rows = (body.rows ?? "").split("\n").map((name) => name.trim()).filter(Boolean);
  body.row_per_document = body.way === "documents";
  delete body.way;
});

form.addEventListener("again", ({ detail: { columns: asked } }) => {
  if (asked.length) columns.replaceChildren();
  for (const { name, type, description, formula } of asked) {
    const column = addColumn().parentElement, [, choices = ""] = type.match(/^choice\((.*)\)$/s) ?? [];
    const values = { name, type: formula ? "formula" : choices ? "choice" : type, description: formula || description, choices };
    for (const [key, value] of Object.entries(values)) part(column, key).value = value;
    column.oninput();
  }
});

form.addEventListener("change", showWay);
document.addEventListener("restoring", ({ detail: typed }) => {
  while (`type ${columns.children.length + 1}` in typed) addColumn();
});
addEventListener("pageshow", showWay); // Going back restores the choice, with no event of its own.
addColumn();
addColumn();
