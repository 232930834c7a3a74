// Forgetting a memory, and taking that back.

import { request, say } from "./app.js";

document.querySelector(".rows")?.addEventListener("click", async ({ target: button }) => {
  const row = button.closest("[data-memory]"), forgets = button.value === "forget";
  if (!button.matches("button") || row.ariaBusy) return;
  row.ariaBusy = "true";
  try {
    const address = `/api/v1/memory/${row.dataset.memory}`;
    await (forgets ? request(address, { method: "DELETE" }) : request(`${address}/restore`, { method: "POST" }));
    const [memory, forgotten] = row.children;
    [memory.hidden, forgotten.hidden] = [forgets, !forgets];
    row.querySelector(":scope > :not([hidden]) button").focus();
  } catch (error) {
    say(error.message);
  } finally {
    row.ariaBusy = null;
  }
});
