// A control with data-key is pressed by that key, and one with data-chord by Ctrl and that key.
import { $, all } from "./page.js";

const wanted = () => localStorage.getItem("single-keys") !== "off";

const single = $("#single-keys");
if (single) {
  single.checked = wanted();
  single.onchange = () => localStorage.setItem("single-keys", single.checked ? "on" : "off");
}

// In a list of forms, a key acts on the current one alone.
function control(selector) {
  const current = document.activeElement.closest("[data-row]") ?? $("[data-row][aria-current]");
  const reachable = (found) => [null, current].includes(found.closest("[data-row]"));
  return all(selector).find((found) => reachable(found) && !found.closest("[hidden]"));
}

document.addEventListener("keydown", (event) => {
  // A key that is held down must not decide the next item unseen.
  if (event.repeat || event.isComposing || event.altKey) return;
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  let target;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") target = control(`[data-chord="${event.shiftKey ? "Shift+" : ""}Enter"]`);
  } else if (typing) {
    if (event.key === "Escape") event.target.blur();
  } else if (wanted()) {
    target = control(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  }
  if (!target) return;
  event.preventDefault();
  const row = target.closest("[data-row]"), place = row?.getBoundingClientRect();
  if (row && (place.bottom < 0 || place.top > innerHeight)) {
    row.focus(); // A row that is out of sight is shown, and not decided.
  } else if (target.matches("textarea, [type=search]")) {
    target.focus();
    if (target.value === target.defaultValue) target.select();
  } else {
    target.click();
  }
});
