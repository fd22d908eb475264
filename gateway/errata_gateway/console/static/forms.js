// A form with data-send is sent in place, so that a refusal leaves what was typed.
import { $, all, link, tell } from "./page.js";

// Resolves to the server's reply, or says in the form why there is none.
export async function post(form, url, fields, retry = true) {
  const headers = { Accept: "application/json" };
  try {
    const body = new URLSearchParams(fields);
    body.set("csrf", form.elements.csrf.value);
    const response = await fetch(url, { method: "POST", headers, body });
    const reply = await response.json();
    if (response.ok) return reply;
    const { code, message, param } = reply.error;
    if (code === "stale_form" && retry) {
      // The person has signed in again, in another tab.
      const { csrf } = await (await fetch("/console/token", { headers })).json();
      for (const field of all("[name=csrf]")) field.value = csrf;
      return post(form, url, fields, false);
    }
    const signIn = link("Sign in, in a new tab", "/console/login", "_blank");
    tell(form, message, ...(response.status === 401 ? [" ", signIn, ", then send it again."] : []));
    const atFault = [...form.elements].find((field) => field.name === param);
    atFault?.closest("details")?.setAttribute("open", "");
    atFault?.focus();
  } catch {
    tell(form, "Errata did not answer. What you typed is still here; send it again.");
  }
}

// After a decision, the next item appears under the same key and the same pointer. The second of
// two presses must not decide it unread, so the buttons whose data-accepts names that decision rest
// for a second. Each press in that time begins the second again.
let resting;
export function rest(decision) {
  const disable = (name) => {
    for (const button of all("[data-accepts]")) {
      button.ariaDisabled = button.dataset.accepts === name ? "true" : null;
    }
  };
  disable(decision);
  clearTimeout(resting);
  resting = setTimeout(disable, 1000);
}
rest(new URLSearchParams(location.search).get("done"));

for (const form of all("form[data-send]")) {
  form.addEventListener("submit", async (event) => {
    const button = event.submitter;
    if (event.defaultPrevented || button.formMethod === "dialog") return;
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    if (button.matches("[data-accepts][aria-disabled=true]")) {
      tell(form, "Not done: this one has only just appeared. Read it, then press again.");
      return rest(button.dataset.accepts);
    }
    form.ariaBusy = "true";
    tell(form, "");
    const reply = await post(form, form.getAttribute("action"), new FormData(form, button));
    if (reply && !("undecided" in button.dataset)) {
      form.dispatchEvent(new CustomEvent("sent", { detail: button }));
    }
    if (reply?.next) location.replace(reply.next);
    else form.ariaBusy = "false";
  });
}
