// The frame of a small SVG plot whose axes start at 0.
import { valueAxis } from "../format.js";

/** @param {string} tag @param {object} attributes @param {(Node | string)[]} children */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @typedef {(value: number) => number} Scale */

/**
 * Replaces the card's plot. The SVG has no viewBox, so that its text keeps its size on a narrow
 * screen.
 * @param {HTMLElement} card
 * @param {{title: string, unit: string, most: number}} horizontal
 * @param {{unit: string, most: number}} vertical
 * @param {(x: Scale, y: Scale) => Node[]} drawData
 */
export function drawAxes(card, horizontal, vertical, drawData) {
  const [across, up] = [horizontal, vertical].map((a) => valueAxis([0, a.most], a.unit).ticks);
  const [left, right, top, bottom] = [52, card.clientWidth - 28, 18, 272];
  const x = (/** @type {number} */ v) => left + ((right - left) * v) / across[across.length - 1].v;
  const y = (/** @type {number} */ v) => bottom - ((bottom - top) * v) / up[up.length - 1].v;
  /** @type {(at: number, down: number, text: string) => Node} */
  const below = (at, down, text) =>
    shape("text", { x: at, y: bottom + down, "text-anchor": "middle" }, text);

  const parts = [
    ...up.flatMap(({ v, label }) => [
      shape("line", { x1: left, x2: right, y1: y(v), y2: y(v) }),
      shape("text", { x: left - 8, y: y(v) + 4, "text-anchor": "end" }, label),
    ]),
    ...across.map(({ v, label }) => below(x(v), 18, label)),
    below((left + right) / 2, 36, horizontal.title),
    ...drawData(x, y),
  ];
  card.querySelector("svg")?.remove();
  card.append(shape("svg", { role: "img", "aria-label": card.textContent }, ...parts));
}
