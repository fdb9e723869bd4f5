// The stacks as a tree of functions, and sums over it.

/** @param {Routine} routine @param {number} weights @returns {Amounts} */
function zeroAmounts(routine, weights) {
  return { routine, self: Array(weights).fill(0), total: Array(weights).fill(0) };
}

/** @param {number[]} sums @param {number[]} values */
function addAll(sums, values) {
  values.forEach((value, i) => (sums[i] += value));
}

/** @param {Partial<Routine> & {name: string, fullName: string}} known @returns {Routine} */
function newRoutine(known) {
  const place = { scope: 0, object: "", file: "", line: 0 };
  return { ...place, baselineS: 0, addedS: 0, colour: "grey", shade: 1, ...known };
}

/**
 * The profile has a node for each line of a function. They are merged into one call.
 * @param {Profile} profile
 * @returns {Call}
 */
export function buildTree(profile) {
  const { paths, weights } = profile;
  const routines = profile.functions.map(([fullName, object, file, scope, name = fullName]) =>
    newRoutine({ name, fullName, scope, object: paths[object], file: paths[file] }),
  );
  for (const [number, line, baselineS = 0, addedS = 0] of profile.ranking)
    Object.assign(routines[number], { line, baselineS, addedS });

  /** @type {Map<Call, Map<Routine, Call>>} */
  const callees = new Map();
  /** @param {Call | null} parent @param {Routine} routine @param {boolean} inlined */
  function newCall(parent, routine, inlined) {
    /** @type {Call} */
    const call = { ...zeroAmounts(routine, weights.length), parent, children: [], inlined };
    callees.set(call, new Map());
    if (parent) callees.get(parent)?.set(routine, call);
    parent?.children.push(call);
    return call;
  }
  const root = newCall(null, newRoutine({ name: "all", fullName: "all" }), false);

  /** @type {{call: Call, parent: number, total: number[]}[]} */
  const nodes = [];
  for (const text of profile.nodes.split(",").slice(0, -1)) {
    const [back, number, inlined, ...millionths] = text.split(" ").map(Number);
    const parent = back ? nodes.length - back : -1;
    const caller = nodes[parent]?.call ?? root;
    const routine = routines[number];
    const call = callees.get(caller)?.get(routine) ?? newCall(caller, routine, inlined === 1);
    const total = weights.map((_, i) => (millionths[i] ?? 0) / 1e6);
    addAll(call.self, total);
    nodes.push({ call, parent, total });
  }
  for (const { call, parent, total } of [...nodes].reverse()) {
    addAll(call.total, total);
    addAll(nodes[parent]?.total ?? root.total, total);
  }

  // By name, so that a frame keeps its place when the weight changes.
  for (const { children } of callees.keys())
    children.sort((a, b) => (a.routine.name < b.routine.name ? -1 : 1));
  return root;
}

/**
 * Each function's sums within a call. A recursive function counts once.
 * @param {Call} top
 */
export function sumByRoutine(top) {
  /** @type {Map<Routine, Amounts>} */
  const sums = new Map();
  /** @type {Set<Routine>} */
  const entered = new Set();
  /** @param {Call} call */
  function visit(call) {
    const sum = sums.get(call.routine) ?? zeroAmounts(call.routine, call.self.length);
    const isOutermost = !entered.has(call.routine);
    sums.set(call.routine, sum);
    addAll(sum.self, call.self);
    if (isOutermost) addAll(sum.total, call.total);

    entered.add(call.routine);
    call.children.forEach(visit);
    if (isOutermost) entered.delete(call.routine);
  }
  visit(top);
  return [...sums.values()].filter((sum) => sum.routine.object || sum.self[0] > 0);
}

/**
 * The weight of the stacks that have any of these in them.
 * @param {Call} call
 * @param {Set<Routine>} matches
 * @param {number} weight
 * @returns {number}
 */
export function matchedWeight(call, matches, weight) {
  if (matches.has(call.routine)) return call.total[weight];
  return call.children.reduce((sum, child) => sum + matchedWeight(child, matches, weight), 0);
}
