// Near matches are decided in place. The keys act on the current row, and then move on.
import { rest } from "./forms.js";
import { $, all } from "./page.js";

const rows = all("form[data-row]");
const current = () => rows.find((row) => row.ariaCurrent);
const decided = [];

function mark(chosen) {
  for (const row of rows) row.ariaCurrent = row === chosen ? "true" : null;
}

function settle(row, decision) {
  for (const part of all("[data-when]", row)) {
    part.hidden = !part.dataset.when.split(" ").includes(decision);
  }
  row.classList.toggle("decided", decision !== "removed");
}

for (const row of rows) {
  row.addEventListener("focusin", () => mark(row));
  row.addEventListener("sent", ({ detail: { value: decision } }) => {
    settle(row, decision);
    if (decision === "removed") return row.focus();
    decided.push(row);
    rest(decision);
    const open = rows.slice(rows.indexOf(row)).find((later) => !later.matches(".decided"));
    (open ?? row).focus();
  });
}

if (rows.length) {
  mark(rows[0]);
  $("#match-keys").hidden = false;
  for (const button of all("[data-step]")) {
    button.onclick = () => rows[rows.indexOf(current()) + Number(button.dataset.step)]?.focus();
  }
  $("#undo-last").onclick = () => {
    const last = decided.findLast((row) => row.matches(".decided"));
    if (last) $("[value=removed]", last).click();
  };
}
