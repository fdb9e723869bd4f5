// Decodes the points that tools/chart/packing.c has compressed.

const BLOCK = 32;

/** @param {string} base64 @param {number} count */
function unpackIntegers(base64, count) {
  const bytes = atob(base64);
  const integers = new Float64Array(count);
  let [at, value] = [0, 0];
  for (let start = 0; start < count; start += BLOCK) {
    let zigzag = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      byte = bytes.charCodeAt(at++);
      zigzag += (byte & 127) * scale;
    }
    const smallest = zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
    const width = bytes.charCodeAt(at++);

    // A delta may be wider than the 32 bits that shifts work on.
    let used = 0;
    for (let i = start; i < Math.min(start + BLOCK, count); i++) {
      value += smallest;
      for (let got = 0, scale = 1; got < width;) {
        const taken = Math.min(8 - used, width - got);
        value += ((bytes.charCodeAt(at) >> used) & ((1 << taken) - 1)) * scale;
        scale *= 1 << taken;
        got += taken;
        used = (used + taken) % 8;
        if (used === 0) at++;
      }
      integers[i] = value;
    }
    if (used > 0) at++;
  }
  return integers;
}

/** @param {string} base64 @param {number} count @param {number} droppedBits */
function unpackFloats(base64, count, droppedBits) {
  const bits = new Uint32Array(count);
  unpackIntegers(base64, count).forEach((code, i) => {
    bits[i] = (Math.abs(code) << droppedBits) | (code < 0 ? 1 << 31 : 0);
  });
  return new Float32Array(bits.buffer);
}

/** @type {WeakMap<PackedTimes, Times>} */
const unpackedTimes = new WeakMap();

/** @param {PackedTimes} packed @returns {Times} */
function unpackTimes(packed) {
  const known = unpackedTimes.get(packed);
  if (known) return known;
  const [ends, leads, offsets] = [packed.ends, packed.leads, packed.offsets].map((column) =>
    unpackIntegers(column, packed.count),
  );
  const starts = leads.map((lead, i) => lead + (i ? ends[i - 1] : 0));
  const middles = offsets.map((offset, i) => (starts[i] + ends[i]) / 2 + offset);
  const [from, to, at] = [starts, ends, middles].map((ticks) =>
    ticks.map((t) => t * packed.tick_s),
  );
  unpackedTimes.set(packed, { from, to, at });
  return { from, to, at };
}

/** @param {PackedValues} values @param {PackedTimes} packedTimes @returns {Points} */
export function unpackPoints(values, packedTimes) {
  const { count } = packedTimes;
  const times = unpackTimes(packedTimes);
  const means = unpackFloats(values.mean, count, values.dropped_bits);
  const [minima, maxima] = [values.min, values.max].map((column) =>
    column ? unpackFloats(column, count, values.dropped_bits) : means,
  );
  const densities = values.weights ? unpackFloats(values.weights, count, 13) : null;
  const weights = times.to.map((to, i) => (to - times.from[i]) * (densities ? densities[i] : 1));
  return { ...times, means, minima, maxima, weights, breaks: values.breaks };
}
