// The notice that a page holds fewer points than samples, with the command that shows them all.
import { element } from "./dom.js";
import { counted } from "./format.js";

/** @param {string} word */
function shellWord(word) {
  return /^[\w./:=+,@%-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`;
}

/** @param {Recording} recording @param {string[]} options @param {Span} stretch */
function commandFor({ files }, options, [from, to]) {
  const decimals = Math.min(Math.max(Math.ceil(2 - Math.log10(to - from)), 0), 9);
  const scale = 10 ** decimals;
  const [start, end] = [Math.floor(from * scale), Math.ceil(to * scale)].map((n) =>
    String(n / scale),
  );
  const file = files[0] === "standard input" ? "FILE" : files[0].replace(/^-/, "./-");
  const words = ["prony", "view", ...options, "--from", start, "--to", end, file];
  return [...words, "-o", "detail.html"].map(shellWord).join(" ");
}

/**
 * A stretch fits in a page if it has no more samples than this page has points.
 * @param {Recording} recording
 * @param {Span} span
 * @param {string[]} options that the files were read with
 */
export function reductionNotices(recording, span, options) {
  const reduced = [...recording.meters.values()].filter(({ points }) => points.reduced);
  const from = Math.max(span[0] - recording.shift, recording.from_s);
  const to = Math.min(span[1] - recording.shift, recording.to_s);
  if (reduced.length === 0 || recording.files.length === 0 || to <= from) return [];

  const ratio = reduced.reduce((most, one) => Math.max(most, one.samples / one.times.count), 1);
  const length = Math.min((0.8 * (recording.to_s - recording.from_s)) / ratio, to - from);
  const middle = (from + to) / 2;
  const command = commandFor(recording, options, [middle - length / 2, middle + length / 2]);
  const part = length < to - from ? "in the middle of" : "of";
  const text =
    `${recording.name} is reduced to fit the page: in ${reduced.length} of ` +
    `${counted(recording.meters.size, "meter")}, a point stands for up to ` +
    `${counted(Math.ceil(ratio), "sample")}. For every sample ${part} this stretch, run`;
  return [element("p", "notice reduced", text, element("code", "", command))];
}
