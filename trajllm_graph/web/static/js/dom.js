// The page is built only through these, so that a name or a model's words are never read as markup.

export const $ = (id) => document.getElementById(id);

/** `h("p.muted", {title}, "text", child)`. Strings become text nodes, and absent children are skipped. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const { style = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  fill(element, ...children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
}

/** Set text, sparing the browser a layout when nothing has changed. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function meter(share) {
  return h("span.meter", { style: { "--share": share } });
}

let toastTimer;

export function toast(message) {
  say($("toast"), message);
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 7000);
}
