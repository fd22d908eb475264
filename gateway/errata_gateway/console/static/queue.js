// The queue's page: a reviewer who waits there sees work arrive, or is told why not.
import { $, all, link, tell } from "./page.js";

const waiting = $("[data-refresh]");

function stale(...message) {
  tell($("#freshness"), ...message);
  waiting.inert = Boolean(message[0]);
}

async function refresh() {
  const options = { redirect: "manual", signal: AbortSignal.timeout(9000) };
  const response = await fetch(location.href, options).catch(() => null);
  if (response?.type === "opaqueredirect") {
    document.title = "Signed out · Errata";
    const signIn = link("Sign in again", `/console/login?next=${encodeURIComponent(location.pathname + location.search)}`);
    return stale("Your session has ended, so this page is out of date. ", signIn);
  }
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html) return stale("Errata is not answering, so this page is out of date. It keeps trying.");
  const page = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement.id, open = Boolean($("details[open]", waiting));
  waiting.replaceChildren(...$("[data-refresh]", page).childNodes);
  stale("");
  $("details", waiting)?.toggleAttribute("open", open);
  document.getElementById(focused)?.focus({ preventScroll: true });
  document.title = page.title;
  // It is another if the person has signed in again, in another tab.
  for (const field of all("[name=csrf]")) field.value = $("[name=csrf]", page).value;
}
if (waiting) setInterval(refresh, 10_000);

// Back from another page, the next item is the one that this tab still has. Others of the same name
// may be a colleague's, with the same key.
$("#take")?.addEventListener("submit", (event) => {
  const own = all("a[data-item]").find((found) => found.dataset.item === sessionStorage.item);
  if (!own || event.submitter.name) return;
  event.preventDefault();
  own.click();
});
