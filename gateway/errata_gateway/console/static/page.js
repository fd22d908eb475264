// What the other scripts share.
export const $ = (selector, within = document) => within.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Shows a message in the alert of a form or section. An empty message hides the alert.
export function tell(within, message, ...more) {
  const alert = $("[role=alert]", within);
  alert.replaceChildren(message, ...more);
  alert.hidden = !message;
  if (message) alert.scrollIntoView({ block: "nearest" });
}

export function link(textContent, href, target = "") {
  return Object.assign(document.createElement("a"), { textContent, href, target });
}

// Writes a duration in its two largest units, as formats.py does.
export function duration(seconds) {
  const said = [];
  for (const [size, unit] of [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]]) {
    const amount = Math.floor(seconds / size);
    seconds %= size;
    if (amount || said.length) said.push(amount ? `${amount} ${unit}` : "");
  }
  return said.slice(0, 2).join(" ").trim();
}
