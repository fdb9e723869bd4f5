// Builds the page, and handles its events.
import { button, byId, element, followTheme, swatch } from "../dom.js";
import { amountParts, dateText, duration } from "../format.js";
import { listFunctions } from "./functions.js";
import { callUnder, drawGraph, showTooltip } from "./graph.js";
import { buildTree, matchedWeight, sumByRoutine } from "./tree.js";
import { baseName, percent } from "./labels.js";

const OBJECT_COLOURS = ["orange", "blue", "green", "red", "teal"];

/** @type {Profile} */
const profile = JSON.parse(byId("data").textContent ?? "");
const root = buildTree(profile);
const everything = sumByRoutine(root);
const search = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {ViewState} */
const view = {
  weight: profile.weights[profile.chosen].known ? profile.chosen : 0,
  focus: root,
  matches: null,
};

/** The programs and libraries with the most time get a colour each. */
function colourObjects() {
  /** @type {Map<string, number>} */
  const times = new Map();
  for (const { routine, self } of everything)
    if (routine.object) times.set(routine.object, (times.get(routine.object) ?? 0) + self[0]);
  const objects = [...times].sort((a, b) => b[1] - a[1]).map(([object]) => object);
  for (const { routine } of everything)
    if (routine.object) routine.colour = OBJECT_COLOURS[objects.indexOf(routine.object)] ?? "brown";

  const keys = objects.slice(0, OBJECT_COLOURS.length + 1).map((object, i) => {
    const colour = OBJECT_COLOURS[i];
    const name = colour ? baseName(object) : "others";
    return element("span", "key", swatch(colour ?? "brown", "area"), name);
  });
  byId("legend").replaceChildren(...keys);
}

/** @param {Weight} weight @param {number} index */
function weightTile(weight, index) {
  const [number, unit] = weight.known ? amountParts(root.total[index], weight.unit) : ["–", ""];
  const figure = weight.known ? weight.mark + number : number;
  const tile = button(
    "card tile",
    () => updateView({ weight: index }),
    element("h3", "", weight.title),
    element("span", "figure", figure, element("small", "", unit)),
    element("span", "remark", weight.remark),
  );
  tile.disabled = !weight.known;
  return tile;
}

function drawHeader() {
  const { subject, isCommand } = profile;
  const title = isCommand ? baseName(subject.split(" ")[0]) : subject;
  const facts = [profile.machine, dateText(profile.unixSeconds), duration(profile.seconds)];
  document.title = `${title} – Prony`;
  byId("title").textContent = title;
  byId("command").append(element("code", "", subject));
  byId("command").hidden = !isCommand;
  byId("facts").append(...facts.map((fact) => element("span", "fact", fact)));
  byId("warnings").append(...profile.warnings.map((text) => element("p", "notice", text)));
  byId("weights").append(...profile.weights.map(weightTile));
}

/** @param {Partial<ViewState>} change */
function updateView(change) {
  const { focus, weight, matches } = Object.assign(view, change);
  [...byId("weights").children].forEach((tile, i) =>
    tile.setAttribute("aria-pressed", String(i === weight)),
  );
  byId("caption").textContent = `Stacks by ${profile.weights[weight].name}`;
  byId("matched").textContent = matches
    ? `${percent(matchedWeight(focus, matches, weight), focus.total[weight])} matched`
    : "";
  byId("reset").toggleAttribute("disabled", focus === root && !matches);
  byId("tip").hidden = true;
  drawGraph(view);
  listFunctions(view, profile.weights, pickRoutine);
}

/** @param {Routine} routine */
function pickRoutine(routine) {
  search.value = routine.name;
  updateView({ matches: new Set([routine]) });
  search.scrollIntoView({ block: "center" });
}

/** Matches plain text, since C++ names are full of regular expression metacharacters. */
function findMatches() {
  const wanted = search.value.trim().toLowerCase();
  const found = everything
    .map((sum) => sum.routine)
    .filter(({ name }) => name.toLowerCase().includes(wanted));
  updateView({ matches: wanted ? new Set(found) : null });
}

function showAll() {
  search.value = "";
  updateView({ focus: root, matches: null });
}

byId("graph").addEventListener("click", (event) =>
  updateView({ focus: callUnder(event) ?? view.focus }),
);
byId("graph").addEventListener("mousemove", (event) => showTooltip(event, root, profile.weights));
byId("graph").addEventListener("mouseleave", () => (byId("tip").hidden = true));
byId("reset").addEventListener("click", showAll);
search.addEventListener("input", findMatches);
addEventListener("resize", () => drawGraph(view));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") showAll();
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

followTheme();
colourObjects();
drawHeader();
updateView({});
