// What was typed or ticked in a form with data-keep stays in this tab until the form is sent. Only
// the fields that were changed are kept, so that the others show what a colleague has saved since.
import { $, all } from "./page.js";

const PREFIX = "draft:";
const ticked = (field) => field.matches("[type=checkbox], [type=radio]");
const keyOf = (field) => (ticked(field) ? `${field.name}=${field.value}` : field.name);
const stateOf = (field) => (ticked(field) ? field.checked : field.value);

function changed(field) {
  if (field.matches("select")) return !field.selectedOptions[0]?.defaultSelected;
  return ticked(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

for (const form of all("form[data-keep]")) {
  const slot = PREFIX + form.dataset.keep;
  const fields = all("input[name]:not([type=hidden]), textarea[name], select[name]", form);
  const notice = $("[data-restored]", form);
  const kept = JSON.parse(sessionStorage.getItem(slot) ?? "{}");
  for (const field of fields.filter((field) => keyOf(field) in kept)) {
    field[ticked(field) ? "checked" : "value"] = kept[keyOf(field)];
    field.closest("details")?.setAttribute("open", "");
    if (notice) notice.hidden = false;
  }
  const forget = () => {
    sessionStorage.removeItem(slot);
    if (notice) notice.hidden = true;
  };
  form.addEventListener("input", () => {
    const entries = fields.filter(changed).map((field) => [keyOf(field), stateOf(field)]);
    if (entries.length) sessionStorage.setItem(slot, JSON.stringify(Object.fromEntries(entries)));
    else forget();
  });
  form.addEventListener("sent", forget);
  form.addEventListener("reset", forget);
}

// An edit whose review item has gone is offered for copying, until it is thrown away.
const unsent = $("#unsent");
if (unsent) {
  const slots = Object.keys(sessionStorage).filter((slot) => slot.startsWith(`${PREFIX}review:`));
  const edits = slots.map((slot) => JSON.parse(sessionStorage.getItem(slot)).text).filter(Boolean);
  unsent.hidden = !edits.length;
  $("textarea", unsent).value = edits.join("\n\n");
  $("button", unsent).onclick = () => {
    for (const slot of slots) sessionStorage.removeItem(slot);
    unsent.hidden = true;
  };
}

$("#logout")?.addEventListener("submit", () => sessionStorage.clear());
