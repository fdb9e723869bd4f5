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
  made.addEventListener("click", action);
  return made;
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
