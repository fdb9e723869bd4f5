// Elements and colours. Strings become text nodes here, and so no name can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} className
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.onclick = action;
  return made;
}

/**
 * Like replaceChildren(), but changes the existing nodes where it can, so that an update keeps the
 * focus, a scroll position and a click in progress.
 * @param {Node} parent
 * @param {Node[]} nodes
 */
export function patch(parent, nodes) {
  const existing = [...parent.childNodes];
  for (const extra of existing.slice(nodes.length)) extra.remove();
  nodes.forEach((node, i) => {
    const old = existing[i];
    if (!old) parent.appendChild(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof HTMLElement && node instanceof HTMLElement) patchElement(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  });
}

/** @param {HTMLElement} old @param {HTMLElement} wanted */
function patchElement(old, wanted) {
  for (const name of old.getAttributeNames())
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = wanted.onclick;
  patch(old, [...wanted.childNodes]);
}

/** @param {string} colour @param {string} [shape] */
export function swatch(colour, shape = "") {
  const made = element("span", `swatch ${shape}`);
  made.style.color = `var(--${colour})`;
  return made;
}

/**
 * The present theme's value, for a canvas.
 * @param {string} colour
 */
export function themed(colour) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${colour}`).trim();
}

/**
 * Takes the system's light or dark theme, and lets the page's button switch it.
 * @param {() => void} [changed]
 */
export function followTheme(changed) {
  const { dataset } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const setTheme = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? "dark" : "light";
    changed?.();
  };
  byId("theme").addEventListener("click", () => setTheme(dataset.theme !== "dark"));
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  setTheme(prefersDark.matches);
}

const HUES = ["blue", "orange", "green", "violet", "red", "teal", "brown", "grey"];

/** @param {number} index */
export function hue(index) {
  return HUES[index % HUES.length];
}
