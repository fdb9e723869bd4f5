// Follows the server. The figures count as current only until a deadline that fresh answers keep
// moving, so that they go stale whatever stops: the sampler, the server or the network.
import { byId } from "./dom.js";
import { duration } from "./format.js";

const STATUS_EVERY_MS = 250;
const DATA_EVERY_MS = 700;
const FRESH_FOR_MS = 1600;
const TIMEOUT_MS = 5000;

/** @param {string} address */
async function fetchJson(address) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), TIMEOUT_MS);
  const reply = await fetch(address, { signal: controller.signal, cache: "no-store" });
  return reply.json();
}

/**
 * @param {PageData & {poll: string, status: string}} embedded
 * @param {(data: PageData) => void} show
 */
export function followServer({ poll, status, version }, show) {
  // `at` is when that version was last known to be the newest.
  const shown = { version, at: performance.now(), fetchedAt: -Infinity };
  let sampledAt = shown.at;
  let deadline = shown.at + FRESH_FOR_MS;
  let cause = "";

  const mark = () => {
    const isStale = performance.now() > deadline;
    const text = isStale ? `Stale: ${cause || "no answer from the server"}` : "Live";
    const age = Math.round((performance.now() - sampledAt) / 1000);
    document.body.classList.toggle("stale", isStale);
    byId("status").className = isStale ? "lost" : "live";
    if (byId("status").textContent !== text) byId("status").textContent = text;
    byId("age").textContent = isStale ? `${age < 120 ? `${age} s` : duration(age)} old` : "";
  };

  const update = async () => {
    const askedAt = performance.now();
    /** @type {ServerStatus} */
    const state = await fetchJson(status);
    if (state.version === shown.version) {
      Object.assign(shown, { at: askedAt });
    } else if (askedAt - shown.fetchedAt >= DATA_EVERY_MS) {
      /** @type {PageData} */
      const data = await fetchJson(poll);
      Object.assign(shown, { version: data.version, at: askedAt, fetchedAt: askedAt });
      show(data);
    }
    const sampled = askedAt - 1000 * state.age_s;
    const nextSampleDue = sampled + Math.max(FRESH_FOR_MS, 1000 * state.period_s + 700);
    const hasStopped = state.stopped || nextSampleDue < askedAt + 2 * STATUS_EVERY_MS;
    cause = hasStopped ? "sampling has stopped" : "";
    deadline = state.stopped ? 0 : Math.min(nextSampleDue, shown.at + FRESH_FOR_MS);
    if (!state.stopped) sampledAt = Math.min(sampled, shown.at);
  };

  const repeat = async () => {
    if (!document.hidden) await update().catch(() => (cause = ""));
    mark();
    setTimeout(repeat, STATUS_EVERY_MS);
  };
  setInterval(mark, 100);
  document.addEventListener("visibilitychange", mark);
  repeat();
}
