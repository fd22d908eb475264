// The part of a page with data-refresh is renewed after that many seconds, or says why it is not.
import { $, all, link, tell } from "./page.js";

const region = $("[data-refresh]");

function stale(...message) {
  tell($("#freshness"), ...message);
  region.classList.toggle("stale", Boolean(message[0]));
}

async function refresh() {
  const options = { headers: { "X-Refresh": "1" }, redirect: "manual", signal: AbortSignal.timeout(9000) };
  const response = await fetch(location.href, options).catch(() => null);
  if (response?.type === "opaqueredirect") {
    document.title = "Signed out · Errata";
    const signIn = link("Sign in again", `/console/login?next=${encodeURIComponent(location.pathname + location.search)}`);
    return stale("Your session has ended, so this page is out of date. ", signIn);
  }
  if (response?.status === 404) return stale("This is no longer there. It may have been deleted.");
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html) return stale("Errata is not answering, so this page is out of date. It keeps trying.");
  const page = new DOMParser().parseFromString(html, "text/html");
  const fresh = $("[data-refresh]", page), focused = document.activeElement.id;
  for (const { id } of all("details[id][open]", region)) page.getElementById(id)?.setAttribute("open", "");
  region.replaceChildren(...fresh.childNodes);
  if (!fresh.dataset.refresh) clearInterval(timer);
  stale("");
  document.getElementById(focused)?.focus({ preventScroll: true });
  document.title = page.title;
  // The form token changes if the person has signed in again, in another tab.
  for (const field of all("[name=csrf]")) field.value = $("[name=csrf]", page).value;
}
const timer = region?.dataset.refresh && setInterval(refresh, region.dataset.refresh * 1000);
