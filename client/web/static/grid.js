// An evidence table. The server words each cell; this sorts, filters and shows them, a page at a time.

const PAGE_ROWS = 100, SHORT_CHARS = 30;
const grid = document.querySelector(".grid");
const $ = (selector) => grid.querySelector(selector);
const [table, sheet, popup, search, attention, pages] =
  ["table", ".sheet", ".evidence", "[type=search]", "[type=checkbox]", "nav select"].map($);
const collator = new Intl.Collator(undefined, { numeric: true });

let cursor = "", columns = [], rows = [], leftOut = [];
// The order and the filters are kept over a reload, such as the one when the run ends.
let { sort = null } = history.state ?? {}, page = 0, matching = [];
[search.value, attention.checked] = history.state?.filters ?? ["", false];
let current = { id: "", column: 0 }; // The one cell that Tab stops at. The header has no id.
let opened = null;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function rowOf({ cells, ...row }) {
  row.cells = cells.map(([text, order, label, tone, detail, doubted, measure]) => ({ text, order, label, tone, detail, doubted, measure }));
  row.doubted = row.cells.some((cell) => cell.doubted);
  return row;
}

// Each task's new rows take the place of its old ones, or else go last.
function merged(old, fresh, tasks) {
  const coming = new Map(tasks.map((task) => [task, []]));
  for (const row of fresh) coming.get(row.task).push(row);
  const kept = old.flatMap((row) => coming.get(row.task)?.splice(0) ?? row);
  return [...kept, ...[...coming.values()].flat()];
}

async function load() {
  const response = await fetch(`/runs/${grid.dataset.run}/grid?cursor=${cursor}`);
  if (!response.ok) throw new Error(response.statusText);
  const news = await response.json();
  cursor = news.cursor;
  if (news.tasks?.length === 0) return;
  rows = news.tasks ? merged(rows, news.rows.map(rowOf), news.tasks) : news.rows.map(rowOf);
  leftOut = news.tasks ? merged(leftOut, news.leftOut, news.tasks) : news.leftOut;
  keepingFocus(() => {
    if (!news.tasks) showHeader(news);
    showRows();
    showLeftOut(news.condition);
  });
  if (returning && rows.length) goToCell(returning);
  if (opened && (!news.tasks || news.tasks.some((task) => opened.row.startsWith(task)))) await fill(opened);
}

function showHeader(news) {
  columns = [{ name: news.heading, kind: "text", about: "" }, ...news.columns];
  if (sort?.column) sort.column = columns.findLastIndex((column) => column.name === sort.name);
  if (sort?.column < 0) sort = null;
  const headings = columns.map(({ name, kind, about }) =>
    make("th", { scope: "col", className: kind, title: about, tabIndex: -1 },
      make("b", { dir: "auto" }, name), about && make("small", { dir: "auto" }, about)));
  table.tHead.replaceChildren(make("tr", {}, ...headings));
  $(".quotes-only").hidden = !news.quotesOnly;
  grid.hidden = !news.columns.length;
}

// 500 mg goes before 2 g, if all the column's units measure the same.
function sortRows() {
  const cells = rows.map((row) => row.cells[sort.column]).filter((cell) => cell.order !== null);
  const converts = cells.every((cell) => typeof cell.order === "number" && cell.measure && cell.measure[0] === cells[0].measure[0]);
  const key = ({ cells: { [sort.column]: cell } }) => (converts && cell.order !== null ? cell.order * cell.measure[1] : cell.order);
  matching.sort((one, other) => compare(key(one), key(other)));
}

// Empty cells go last either way. A column from the user's file may have both numbers and text.
function compare(a, b) {
  if (a === null || b === null) return (a === null) - (b === null);
  const texts = (typeof a === "string") + (typeof b === "string");
  if (texts === 1) return typeof a === "string" ? 1 : -1;
  return sort.direction * (texts ? collator.compare(a, b) : a - b);
}

function wordsOf(row) {
  const said = ({ text, order, label, detail }) => [text, typeof order === "number" ? order : "", label, detail];
  return (row.words ??= folded(row.cells.flatMap(said).join("\n")));
}

function elementOf(row) {
  if (row.element) return row.element;
  const cells = row.cells.map(({ text, label, tone, detail, doubted }, index) =>
    make(index ? "td" : "th", { className: columns[index].kind + (doubted ? " doubted" : ""), tabIndex: -1, ...(!index && { scope: "row" }) },
      text && make("span", { dir: "auto" }, text),
      label && make("em", { className: tone }, label),
      detail && make("small", { dir: "auto" }, detail)));
  row.element = make("tr", { className: row.filled ? "" : "unfilled" }, ...cells);
  row.element.dataset.id = row.id;
  return row.element;
}

function showRows() {
  const words = folded(search.value).trim();
  matching = rows.filter((row) => (row.doubted || !attention.checked) && (!words || wordsOf(row).includes(words)));
  if (sort) sortRows();
  const count = Math.ceil(matching.length / PAGE_ROWS);
  page = Math.max(0, Math.min(page, count - 1));

  // Rows that stay are left in place, so that an update disturbs no selection or scrolling.
  const body = table.tBodies[0], wanted = matching.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS).map(elementOf);
  for (const element of [...body.rows]) if (!wanted.includes(element)) element.remove();
  wanted.forEach((element, index) => body.children[index] !== element && body.insertBefore(element, body.children[index]));

  for (const heading of table.tHead.rows[0].cells) {
    heading.ariaSort = heading.cellIndex !== sort?.column ? null : sort.direction > 0 ? "ascending" : "descending";
    heading.classList.toggle("long", rows.some((row) => row.cells[heading.cellIndex].text.length > SHORT_CHARS));
  }
  table.classList.toggle("sifted", attention.checked);
  markCurrent();
  showCounts();
  showPager(count);
}

function showCounts() {
  const filled = rows.filter((row) => row.filled).length, doubted = rows.filter((row) => row.doubted).length;
  const part = matching.length < rows.length ? `${matching.length.toLocaleString("en")} of ` : "";
  const said = part + counted(rows.length, "row") + (filled < rows.length ? `, ${filled.toLocaleString("en")} filled` : "");
  if ($("[role=status]").textContent !== said) $("[role=status]").textContent = said;
  attention.nextSibling.textContent = `Needs attention (${doubted.toLocaleString("en")})`;
}

function showPager(count) {
  const spans = Array.from({ length: count }, (_, n) => `${n * PAGE_ROWS + 1}–${Math.min((n + 1) * PAGE_ROWS, matching.length)}`);
  if (pages.textContent !== spans.join("")) pages.replaceChildren(...spans.map((span) => new Option(span)));
  pages.selectedIndex = page;
  $("nav").hidden = count < 2;
  pages.previousSibling.ariaDisabled = page === 0;
  pages.nextSibling.ariaDisabled = page === count - 1;
}

function showLeftOut(condition) {
  $(".left-out").hidden = !leftOut.length;
  $(".left-out summary").textContent = `${counted(leftOut.length, "row")} left out. The condition: ${condition}`;
  $(".left-out ul").replaceChildren(...leftOut.map((row) => (row.element ??= make("li", {},
    make("b", { dir: "auto" }, row.name),
    make("span", { dir: "auto" }, row.reason),
    make("button", { ariaLabel: `Quote for ${row.name}`, onclick: (event) => open(event.target, { row: row.id }) }, "Quote")))));
}

function markCurrent() {
  const row = [...table.rows].find((row) => row.dataset.id === current.id) ?? table.rows[0];
  const cell = row.cells[current.column] ?? row.cells[0];
  for (const old of table.querySelectorAll("[tabindex='0']")) if (old !== cell) old.tabIndex = -1;
  cell.tabIndex = 0;
  return cell;
}

function keepingFocus(change) {
  const focused = grid.contains(document.activeElement) && document.activeElement, inTable = focused && table.contains(focused);
  change();
  if (focused && focused !== document.activeElement) (inTable ? markCurrent() : focused).focus({ preventScroll: true });
}

async function fill(asked) {
  const response = await fetch(`/runs/${grid.dataset.run}/grid/evidence?${new URLSearchParams(asked)}`).catch(() => null);
  const html = response?.ok && (await response.text());
  if (asked !== opened) return;
  const failure = response?.status === 404 ? "The table no longer has this." : "The server is out of reach. Try again in a moment.";
  const parts = html ? new DOMParser().parseFromString(html, "text/html").body.childNodes : [make("p", { role: "alert" }, failure)];
  popup.lastElementChild.replaceChildren(...parts);
}

async function open(opener, asked) {
  await fill((opened = asked));
  if (asked !== opened) return;
  // It opens on the side where it does not cover what was chosen.
  popup.classList.toggle("left", opener.getBoundingClientRect().right > innerWidth - 420);
  popup.togglePopover(true);
  popup.scrollTop = 0;
}

function startOver() {
  turnTo(0);
  history.replaceState({ sort, filters: [search.value, attention.checked] }, "");
}

function choose(cell) {
  const { id } = cell.parentElement.dataset, column = cell.cellIndex;
  if (id) return open(cell, { row: id, ...(column && { column: columns[column].name }) });
  sort = sort?.column !== column ? { column, name: columns[column].name, direction: 1 } : sort.direction > 0 ? { ...sort, direction: -1 } : null;
  startOver();
}

function turnTo(number) {
  [page, sheet.scrollTop] = [number, 0];
  showRows();
}

table.addEventListener("focusin", ({ target }) => {
  current = { id: target.parentElement.dataset.id ?? "", column: target.cellIndex };
  markCurrent();
});

table.addEventListener("click", ({ target }) => {
  const cell = target.closest("td, th");
  if (cell && (getSelection().isCollapsed || !cell.contains(getSelection().focusNode))) choose(cell);
});

table.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const cell = event.target, far = columns.length;
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -far], End: [0, far] }[event.key];
  if (!step && event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  if (!step) return choose(cell);
  const nearest = (list, index) => list[Math.max(0, Math.min(index, list.length - 1))];
  const next = nearest(nearest(table.rows, cell.parentElement.rowIndex + step[0]).cells, cell.cellIndex + step[1]);
  // The fixed header and first column must not hide it.
  const corner = table.rows[0].cells[0];
  sheet.style.scrollPadding = `${next.closest("thead") ? 0 : corner.offsetHeight}px 0 0 ${next.cellIndex && corner.offsetWidth}px`;
  next.focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
});

popup.addEventListener("beforetoggle", ({ newState }) => {
  table.classList.toggle("asking", newState === "open" && table.contains(document.activeElement));
  if (newState === "open") return;
  // The cell that opened it may have been replaced since.
  if (popup.contains(document.activeElement) && rows.some((row) => row.id === opened?.row)) markCurrent().focus({ preventScroll: true });
  opened = null;
});

// A shadow at the edge says that more columns follow.
const markEdge = () => sheet.parentElement.classList.toggle("wider", sheet.scrollLeft + sheet.clientWidth < sheet.scrollWidth - 2);
sheet.addEventListener("scroll", markEdge, { passive: true });
const sizes = new ResizeObserver(markEdge);
[sheet, table].forEach((element) => sizes.observe(element));

search.addEventListener("input", startOver);
attention.addEventListener("change", startOver);
pages.addEventListener("change", () => turnTo(pages.selectedIndex));
for (const button of grid.querySelectorAll("[data-turn]")) button.onclick = () => turnTo(page + Number(button.dataset.turn));

// The cell that the reader comes back to from its source.
let returning = location.hash.match(/^#cell\.(\d+)\.(.+)$/);
function goToCell([, column, id]) {
  [returning, current] = [null, { id, column: Number(column) }];
  turnTo(Math.floor(matching.findIndex((row) => row.id === id) / PAGE_ROWS));
  markCurrent().focus({ preventScroll: true, focusVisible: true });
  markCurrent().scrollIntoView({ block: "center", inline: "center" });
}

// One load at a time, since each goes on from the last. One that fails is tried again.
let loading = false, stale = false;
async function update() {
  stale = true;
  if (loading) return;
  loading = true;
  while (stale) {
    stale = false;
    await load().catch(() => new Promise((resolve) => setTimeout(resolve, 2000, (stale = true))));
  }
  loading = false;
}

// A run's page says when it has news, and has `#filling` once the run has a table.
const hasTable = () => !document.querySelector("#progress") || document.querySelector("#filling");
document.addEventListener("refreshed", () => hasTable() && update());
if (hasTable()) update();
