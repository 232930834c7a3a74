// The fields in which a form asks for columns.

export const columns = document.querySelector("#columns");
const add = document.querySelector("#add-column");
export const part = (column, name) => column.querySelector(`[data-part=${name}]`);

export function addColumn() {
  const column = add.nextElementSibling.content.firstElementChild.cloneNode(true);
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

export const askedColumns = () => [...columns.children].map(askedColumn).filter((column) => column.name || column.description);

add?.addEventListener("click", () => addColumn().focus());
