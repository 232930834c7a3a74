// Sends files to a knowledge base, each in a request of its own, and shows what becomes of each.

import { $, all, element, say } from "./app.js";
import { size } from "./file_lists.js";
import { refreshFiles } from "./knowledge.js";

const AT_ONCE = 3, TRIES = 3; // A browser allows a server only six connections.
const zone = $("#upload"), panel = $("#uploads");
const api = `/api/v1/${zone.dataset.base}`, rules = JSON.parse(zone.dataset.rules);
// Each state's colour, and its words in the summary.
const STATES = {
  queued: ["queued"], sending: ["running"], reading: ["running"],
  added: ["done", "added"], replaced: ["done", "replaced"], unchanged: ["done", "already there"],
  taken: ["waiting", "waiting for your choice"], unread: ["failed", "not read"], unsent: ["failed", "not sent"],
  passed: ["stopped", "passed over"], skipped: ["stopped", "left out"],
};
const CHOICES = { taken: { replace: "Replace", keep_both: "Keep both", skip: "Leave out" }, unsent: { retry: "Try again" } };
const order = new Intl.Collator([], { numeric: true });
let uploads = [], working = 0, drawing = 0, polling = 0;

const inState = (...states) => uploads.filter((upload) => states.includes(upload.state));
const suffixOf = (path) => path.toLowerCase().match(/\.[^./]+$/)?.[0] ?? "";
const sum = (some, part) => some.reduce((total, one) => total + part(one), 0);

function set(upload, state, text, tone = STATES[state][0]) {
  const buttons = Object.entries(CHOICES[state] ?? {}).map(([choice, label]) =>
    element("button", { textContent: label, ariaLabel: `${label}: ${upload.path}`, onclick: () => choose([upload], choice) }));
  upload.state = state;
  upload.row.className = tone;
  upload.row.replaceChildren(element("bdi", { className: "path", textContent: upload.path }), element("span", { textContent: text }), ...buttons);
  drawing ||= setTimeout(draw, 100);
}

function draw() {
  drawing = 0;
  const open = inState("queued", "sending", "reading"), counted = uploads.filter(({ state }) => STATES[state][0] !== "stopped");
  const sendable = counted.filter((upload) => "sent" in upload), bytes = sum(sendable, ({ file }) => file.size), sent = sum(sendable, (upload) => upload.sent);
  const read = inState("added", "replaced", "unchanged").length, through = read + inState("unread").length;
  Object.assign($("#sent"), { max: bytes || 1, value: sent });
  Object.assign($("#read"), { max: counted.length || 1, value: through });
  $("#sent-label").textContent = `Sent ${size(sent)} of ${size(bytes)}`;
  $("#read-label").textContent = `Read ${read.toLocaleString()} of ${counted.length.toLocaleString()}`;
  const tally = Object.entries(STATES).filter(([state, [, words]]) => words && inState(state).length);
  const outcome = open.length ? "Keep this page open until all are read."
    : `${tally.map(([state, [, words]]) => `${inState(state).length.toLocaleString()} ${words}`).join(", ")}.`;
  if ($("#outcome").textContent !== outcome) $("#outcome").textContent = outcome;
  for (const button of all("[data-all]")) button.hidden = concerned(button.dataset.all).length < (button.dataset.least ?? 1);
}

function concerned(choice) {
  return choice === "stop" ? inState("queued", "sending") : inState(choice === "retry" ? "unsent" : "taken");
}

function choose(some, choice) {
  for (const upload of some) {
    if (choice === "replace" || choice === "keep_both") upload.ifTaken = choice;
    if (choice === "stop") upload.request?.abort();
    if (choice === "stop" || choice === "skip") set(upload, "skipped", "Left out");
    else enqueue(upload);
  }
  $("#signed-out").hidden = true;
  $("#uploads ul").focus({ preventScroll: true }); // The button is gone.
  work();
}

function enqueue(upload) {
  upload.sent = 0;
  set(upload, "queued", "Waiting");
}

function put(upload) {
  const request = (upload.request = new XMLHttpRequest()); // `fetch` does not tell how much it has sent.
  request.open("PUT", `${api}/files?${new URLSearchParams({ path: upload.path, if_taken: upload.ifTaken })}`);
  request.setRequestHeader("Longdive-App", "1");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => {
    upload.sent = loaded;
    set(upload, "sending", `Sending, ${Math.floor((100 * loaded) / (total || 1))}%`);
  };
  request.upload.onload = () => set(upload, "reading", "Reading");
  set(upload, "sending", "Sending");
  request.send(upload.file);
  return new Promise((resolve) => (request.onloadend = () => resolve(request)));
}

async function send(upload) {
  let status, reply;
  for (let tries = 1; upload.state !== "skipped"; tries++) { // The server takes a file only once, however often it comes.
    ({ status, response: reply } = await put(upload));
    if ((status && status <= 500) || tries === TRIES) break;
    await new Promise((resolve) => setTimeout(resolve, 1000 * tries));
  }
  if (upload.state === "skipped") return;
  if (status === 200 && reply) {
    const kept = reply.path === upload.path.normalize() ? "" : ` as ${reply.path}`;
    const said = { added: "Added", replaced: "Replaced the earlier file", unchanged: "Already there" }[reply.outcome] + kept;
    return reply.unread ? set(upload, reply.outcome, `${said}, but read in part: ${reply.unread}`, "partial") : set(upload, reply.outcome, said);
  }
  if (status === 409) return set(upload, "taken", "Another file has this name");
  if (status === 400 || status === 413) return set(upload, "unread", reply?.detail?.replace(`Cannot read ${upload.path}`, "Not read") ?? "A proxy on the way refused it.");
  // The others would meet the same. No page could keep the files across a sign-in, so this one stays.
  const cause = reply?.detail ?? "The server is out of reach, or the file has changed since you chose it.";
  const isOut = status === 401 || status === 404 || !(await fetch(`${api}/reading`).catch(() => null))?.ok;
  for (const one of [upload, ...(isOut ? inState("queued") : [])]) set(Object.assign(one, { sent: 0 }), "unsent", cause);
  $("#signed-out").hidden = status !== 401;
}

async function showReading() {
  if (!inState("reading").length) return;
  const steps = await fetch(`${api}/reading`).then((response) => response.json()).catch(() => ({}));
  for (const upload of inState("reading")) if (Object.hasOwn(steps, upload.path)) set(upload, "reading", steps[upload.path]);
}

async function work() {
  const upload = working < AT_ONCE && uploads.find(({ state }) => state === "queued");
  if (!upload) return;
  working++;
  polling ||= setInterval(showReading, 1000);
  const sending = send(upload);
  work();
  await sending;
  working--;
  work();
  if (working) return;
  polling = clearInterval(polling);
  refreshFiles();
}

// Each is a file with its path. In a folder, what programs have left there is passed over, as on the command line.
function add(chosen) {
  if (!working && !inState("taken", "unsent").length) uploads.splice(0).forEach(({ row }) => row.remove());
  const nameOf = ({ path, file }) => `${path} ${file.size} ${file.lastModified}`;
  const pending = new Set(inState("queued", "sending", "reading", "taken").map(nameOf));
  const isHidden = (step) => /^(\.|~\$)/.test(step) || rules.ignored.includes(step);
  const wanted = chosen.filter(({ path }) => !path.split("/").slice(1).some(isHidden));
  wanted.sort((one, other) => order.compare(one.path, other.path));
  if (!wanted.length) return say("There are no documents in that folder.", "waiting");
  for (const { path, file } of wanted.filter((one) => !pending.has(nameOf(one)))) {
    const upload = { path, file, ifTaken: "refuse", row: element("li") }, suffix = suffixOf(path);
    const most = rules.megabytes[suffix] ?? rules.megabytes[".pdf"];
    const isKnown = suffix in rules.megabytes || rules.refused.includes(suffix) || file.name === "README";
    uploads.push(upload);
    $("#uploads ul").append(upload.row);
    if (!isKnown && path.includes("/")) set(upload, "passed", "Passed over: no known kind of document");
    else if (file.size > most * 1e6) set(upload, "unread", `It has ${size(file.size)}, and the limit is ${most} MB. Split it.`);
    else enqueue(upload);
  }
  panel.hidden = false;
  work();
}

async function filesIn(entry) {
  const path = entry.fullPath.slice(1), call = (method, of) => new Promise((resolve, reject) => method.call(of, resolve, reject));
  if (entry.isFile) return [{ path, file: await call(entry.file, entry) }];
  const reader = entry.createReader(), found = [];
  for (let some; (some = await call(reader.readEntries, reader)).length; ) found.push(...(await Promise.all(some.map(filesIn))));
  return found.flat();
}

zone.addEventListener("change", ({ target: input }) => {
  if (input.files.length) add([...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file })));
  input.value = "";
});
for (const button of all("[data-all]")) button.onclick = () => choose(concerned(button.dataset.all), button.dataset.all);

// Anywhere on the page, since a browser would leave it to open a file that misses the box.
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  zone.classList.add("over");
});
document.addEventListener("dragleave", () => zone.classList.remove("over"));
document.addEventListener("drop", async (event) => {
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  if (!items.length) return;
  event.preventDefault();
  zone.classList.remove("over");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry(), file = item.getAsFile();
    return entry?.isDirectory ? filesIn(entry) : [{ path: file.name, file }];
  });
  await Promise.all(found).then((lists) => add(lists.flat()), () => say("That folder cannot be listed. Try Add a folder."));
});

$("#remove-base form").addEventListener("sent", () => (uploads = []));
addEventListener("beforeunload", (event) => inState("queued", "sending", "reading", "taken", "unsent").length && event.preventDefault());
