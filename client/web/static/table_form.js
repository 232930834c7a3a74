// The columns and rows of the form that starts a table. forms.js sends it.

const form = document.querySelector("form[data-api=tables]");
const columns = form.querySelector("#columns"), add = form.querySelector("#add-column");
const part = (column, name) => column.querySelector(`[data-part=${name}]`);

function addColumn() {
  const column = form.querySelector("template").content.firstElementChild.cloneNode(true);
  const [name, type, description, choices] = ["name", "type", "description", "choices"].map((one) => part(column, one));
  const asked = description.placeholder;
  column.oninput = () => {
    choices.hidden = !(choices.required = type.value === "choice");
    description.required = type.value === "formula";
    description.placeholder = description.required ? "[profit] / [revenue] * 100" : asked;
    name.required = Boolean(description.value) || type.value !== "text";
  };
  column.querySelector("button").onclick = () => {
    column.remove();
    add.hidden = false;
    add.focus();
  };
  columns.append(column);
  add.hidden = columns.children.length >= columns.dataset.most;
  return name;
}

function askedColumn(column) {
  const [name, type, description, choices] = ["name", "type", "description", "choices"].map((one) => part(column, one).value);
  if (type === "formula") return { name, formula: description };
  return { name, type: type === "choice" ? `choice(${choices})` : type, description };
}

function showWay() {
  const way = form.querySelector("[name=way]:checked").value;
  for (const group of form.querySelectorAll("[data-way]")) {
    group.hidden = group.querySelector("input, textarea").disabled = group.dataset.way !== way;
  }
}

form.addEventListener("body", ({ detail: body }) => {
  body.columns = [...columns.children].map(askedColumn).filter((column) => column.name || column.description);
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

add.onclick = () => addColumn().focus();
form.addEventListener("change", showWay);
document.addEventListener("restoring", ({ detail: typed }) => {
  while (`type ${columns.children.length + 1}` in typed) addColumn();
});
addEventListener("pageshow", showWay); // Going back restores the choice, with no event of its own.
addColumn();
addColumn();
