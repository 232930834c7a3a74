// A file input with `multiple` adds to its files, lists them so that each can be removed, and takes those that are
// dropped on its form. Its `files` are the whole choice whenever other scripts hear `change`. Reset the form to empty it.

import { all, element } from "./app.js";

const INPUT = "input[type=file][multiple][name]";
const chosen = new WeakMap(), lists = new WeakMap();

export function size(bytes) {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function put(input, files) {
  const transfer = new DataTransfer();
  files.forEach((file) => transfer.items.add(file));
  input.files = transfer.files;
}

function show(input, files) {
  chosen.set(input, files);
  if (!lists.has(input)) lists.set(input, element("ul", { className: "chosen", ariaLabel: "Chosen files" }));
  (input.closest("label") ?? input).after(lists.get(input));
  lists.get(input).replaceChildren(...files.map((file) => {
    const row = element("li"), remove = element("button", { type: "button", className: "quiet", textContent: "✕", ariaLabel: `Remove ${file.name}` });
    remove.onclick = () => {
      chosen.delete(input);
      choose(input, files.filter((other) => other !== file));
      input.focus();
    };
    row.append(element("bdi", { textContent: file.name }), element("small", { textContent: size(file.size) }), remove);
    return row;
  }));
}

function choose(input, files) {
  put(input, files);
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

document.addEventListener("change", ({ target: input }) => {
  if (!input.matches(INPUT)) return;
  const added = [...input.files];
  const isChosenAgain = (file) => added.some(({ name, size }) => name === file.name && size === file.size);
  const files = [...(chosen.get(input) ?? []).filter((file) => !isChosenAgain(file)), ...added];
  put(input, files);
  show(input, files);
}, true);

document.addEventListener("reset", ({ target }) => all(INPUT, target).forEach((input) => show(input, [])));
addEventListener("pageshow", () => all(INPUT).forEach((input) => show(input, [...input.files]))); // Going back restores them.

function dropInput({ target, dataTransfer }) {
  if (!dataTransfer.types.includes("Files") || target.matches("input[type=file]:not([multiple])")) return null;
  return target.closest("form")?.querySelector(`${INPUT}:enabled`);
}

const unmark = () => all(".dropping").forEach((form) => form.classList.remove("dropping"));
document.addEventListener("dragleave", unmark);
document.addEventListener("dragover", (event) => {
  const input = dropInput(event);
  if (!input) return;
  event.preventDefault();
  input.form.classList.add("dropping");
});
document.addEventListener("drop", (event) => {
  const input = dropInput(event);
  if (!input) return;
  event.preventDefault();
  unmark();
  choose(input, [...event.dataTransfer.files]);
});
