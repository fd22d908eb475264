// Keys, countdowns and sending forms in place. Every form also works without it.
const $ = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const loaded = performance.now();
const review = $("#review");

function tell(form, message, signIn = false) {
  const alert = $("[role=alert]", form);
  alert.textContent = message;
  alert.hidden = !message;
  if (signIn) {
    const link = { href: "/console/login", target: "_blank", textContent: "Sign in, in a new tab" };
    alert.append(" ", Object.assign(document.createElement("a"), link), ", then send it again.");
  }
  if (message) alert.scrollIntoView({ block: "nearest" });
}

// Resolves to the server's reply, or says in the form why there is none. What was typed stays.
async function post(form, url, fields, retry = true) {
  const headers = { Accept: "application/json" };
  try {
    const body = new URLSearchParams(fields);
    body.set("csrf", form.elements.csrf.value);
    const response = await fetch(url, { method: "POST", headers, body });
    const reply = await response.json();
    if (response.ok) return reply;
    if (reply.error.code === "stale_form" && retry) {
      // The person has signed in again, in another tab.
      const { csrf } = await (await fetch("/console/token", { headers })).json();
      for (const field of all("[name=csrf]")) field.value = csrf;
      return post(form, url, fields, false);
    }
    tell(form, reply.error.message, response.status === 401);
    if (reply.error.param === "reasons") $("[name=reasons]", form).focus();
  } catch {
    tell(form, "The gateway did not answer. What you typed is still here; send it again.");
  }
}

for (const form of all("form[data-send]")) {
  form.addEventListener("submit", async (event) => {
    if (event.defaultPrevented || event.submitter.formMethod === "dialog") return;
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    const reply = await post(form, form.getAttribute("action"), new FormData(form, event.submitter));
    if (reply) {
      if (!("undecided" in event.submitter.dataset)) form.dispatchEvent(new Event("sent"));
      location.replace(reply.next);
    } else {
      form.ariaBusy = "false";
    }
  });
}

const single = $("#single-keys");
if (single) {
  single.checked = localStorage.getItem("single-keys") !== "off";
  single.onchange = () => localStorage.setItem("single-keys", single.checked ? "on" : "off");
}

document.addEventListener("keydown", (event) => {
  // A key that is held down must not decide the next item unseen.
  if (event.repeat || event.isComposing || event.altKey) return;
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  let target;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") target = $(`[data-chord="${event.shiftKey ? "Shift+" : ""}Enter"]`);
  } else if (typing) {
    if (event.key === "Escape") event.target.blur();
  } else if (localStorage.getItem("single-keys") !== "off") {
    target = all("[data-key]").find((each) => each.dataset.key === event.key.toLowerCase());
  }
  if (!target) return;
  event.preventDefault();
  if (target.matches("textarea, [type=search]")) {
    target.focus();
    if (target.value === target.defaultValue) target.select();
  } else {
    target.click();
  }
});

function duration(seconds) {
  const said = [];
  for (const [size, unit] of [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]]) {
    const amount = Math.floor(seconds / size);
    seconds %= size;
    if (amount || said.length) said.push(amount ? `${amount} ${unit}` : "");
  }
  return said.slice(0, 2).join(" ").trim();
}

// From the page's own clock, since the computer's may be wrong.
for (const clock of all("[data-left]")) {
  setInterval(() => {
    const left = Math.round(clock.dataset.left - (performance.now() - loaded) / 1000);
    clock.textContent = left > 0 ? `${duration(left)} left` : "Past the time limit";
    clock.classList.toggle("bad", left < 60);
  }, 1000);
}

// A reviewer who waits at an empty queue sees work arrive.
const waiting = $("[data-refresh]");
if (waiting) {
  setInterval(async () => {
    if (waiting.contains(document.activeElement) || $("details[open]", waiting)) return;
    const response = await fetch(location.href, { redirect: "error" }).catch(() => null);
    if (!response?.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    waiting.replaceChildren(...$("[data-refresh]", page).childNodes);
    document.title = page.title;
  }, 10_000);
}

$("#logout")?.addEventListener("submit", () => sessionStorage.clear());

if (review) {
  const { text, seconds } = review.elements;
  const slot = `edit:${review.dataset.item}`;
  text.value = sessionStorage.getItem(slot) ?? text.value;
  text.addEventListener("input", () => {
    if (text.value === text.defaultValue) sessionStorage.removeItem(slot);
    else sessionStorage.setItem(slot, text.value);
  });
  for (const name of ["sent", "reset"]) {
    review.addEventListener(name, () => sessionStorage.removeItem(slot));
  }
  const keepEdit = (event) => {
    if (!("ofDraft" in event.submitter.dataset) || text.value === text.defaultValue) return;
    event.preventDefault();
    tell(review, "You have changed the text. Send your edit, or restore the draft first.");
  };
  review.addEventListener("submit", keepEdit, { capture: true });

  // Time counts, and the lease is renewed, only while someone is at the page. An item that was
  // left open over lunch goes back to the queue.
  let active = performance.now(), counted = active, spent = history.state?.spent ?? 0;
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

// An edit whose item has gone is offered on the queue's page, until it is thrown away.
const unsent = $("#unsent");
if (unsent) {
  const slots = Object.keys(sessionStorage).filter((name) => name.startsWith("edit:"));
  unsent.hidden = !slots.length;
  $("textarea", unsent).value = slots.map((name) => sessionStorage.getItem(name)).join("\n\n");
  $("button", unsent).onclick = () => {
    sessionStorage.clear();
    unsent.hidden = true;
  };
}
