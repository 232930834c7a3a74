// The choices of the download menu: a citation style, and the appendix of quotes.

import { $, say } from "./app.js";
import { download } from "./menus.js";

const menu = $(".menu.download"), style = $("#citation-style"), file = $("#citation-style-file"), quotes = $("#with-quotes");
const MAX_STYLE_BYTES = 1_000_000;

const showFileField = () => (file.hidden = style.value !== "file");
style.addEventListener("change", showFileField);
addEventListener("pageshow", showFileField);

// Any other click closes the menu.
$(".download .settings").addEventListener("click", (event) => event.stopPropagation());

menu.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-style]");
  if (!link) return;
  event.preventDefault();
  event.stopPropagation();
  const [chosen] = file.files, url = new URL(link.href);
  if (style.value === "file" && !(chosen?.size <= MAX_STYLE_BYTES)) {
    say(chosen ? "That file is larger than 1 MB, so it is no citation style." : "Choose the CSL file first.");
    return file.focus();
  }
  menu.open = false;
  $(".download summary").focus();
  const body = {
    format: url.searchParams.get("format"),
    style: style.value === "file" ? await chosen.text().catch(() => "") : style.value || null,
    quotes: quotes.checked && "quotes" in link.dataset,
  };
  if (style.value === "file" && !body.style.trim().startsWith("<")) return say("That file is no CSL style. Choose one that ends in .csl.");
  download(url.pathname, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
});
