// Reviewing: an item's countdown, the time spent on it, and its lease.
import { post } from "./forms.js";
import { $, all, duration, tell } from "./page.js";

const loaded = performance.now();
const review = $("#review");

// The time is counted from the page's own clock, since the computer's may be wrong.
const clock = $("[data-left]");
if (clock) {
  setInterval(() => {
    const left = Math.round(clock.dataset.left - (performance.now() - loaded) / 1000);
    clock.textContent = left > 0 ? `${duration(left)} left` : "Past the time limit";
    clock.classList.toggle("bad", left < 60);
    if (left <= 0) $("#client").textContent = "The client has stopped waiting";
  }, 1000);
}

if (review) {
  const { text, seconds } = review.elements;
  sessionStorage.item = review.dataset.item;
  const keepEdit = (event) => {
    if (!("ofDraft" in event.submitter.dataset) || text.value === text.defaultValue) return;
    event.preventDefault();
    tell(review, "You have changed the text. Send your edit, or restore the draft first.");
  };
  review.addEventListener("submit", keepEdit, { capture: true });

  // Time counts, and the lease is renewed, only while someone is at the page. An item that was
  // left open over lunch goes back to the queue.
  let active = loaded, counted = loaded, spent = history.state?.spent ?? 0;
  const present = () => performance.now() - active < 300_000;
  const count = () => {
    const now = performance.now();
    if (present() && !document.hidden) spent += Math.min(now - counted, 2000) / 1000;
    counted = now;
    seconds.value = spent.toFixed(1);
    $("#spent").textContent = spent < 1 ? "" : `${duration(Math.floor(spent))} spent`;
    history.replaceState({ spent }, ""); // For a reload.
  };
  for (const name of ["keydown", "pointermove", "pointerdown", "wheel"]) {
    document.addEventListener(name, () => (active = performance.now()), { passive: true });
  }
  setInterval(count, 1000);
  review.addEventListener("submit", count, { capture: true });
  setInterval(() => {
    if (!present() || review.ariaBusy === "true") return;
    post(review, review.dataset.renew, { token: review.elements.token.value });
  }, review.dataset.renewSeconds * 1000);
}

// Back from another page, the next item is the one that this tab still has. Others of the same name
// may be a colleague's, with the same key.
$("#take")?.addEventListener("submit", (event) => {
  const own = all("a[data-item]").find((found) => found.dataset.item === sessionStorage.item);
  if (!own || event.submitter.name) return;
  event.preventDefault();
  own.click();
});
