// Builds the page, and handles its events.
import { button, byId, element, followTheme } from "../dom.js";
import { amountParts, dateText, duration } from "../format.js";
import { colourByChange, colourByObject } from "./colours.js";
import { listFunctions } from "./functions.js";
import { callOf, drawGraph, focusBar, neighbours, reveal } from "./graph.js";
import { followWithTooltip } from "./tooltip.js";
import { buildTree, matchedWeight, sumByRoutine } from "./tree.js";
import { baseName, percent } from "./labels.js";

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

/** What has been zoomed into. An entry of the browser's history holds an index into this. */
const zooms = [root];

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
  byId("legend").append(...(profile.hasBaseline ? colourByChange : colourByObject)(everything));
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
  listFunctions(view, profile, pickRoutine);
}

/** @param {Partial<ViewState>} change */
function goTo(change) {
  if (change.focus && change.focus !== view.focus)
    history.pushState(zooms.push(change.focus) - 1, "");
  updateView(change);
  reveal(view.focus, change.matches);
}

/** @param {Routine} routine */
function pickRoutine(routine) {
  search.value = routine.name;
  goTo({ matches: new Set([routine]) });
  byId("window").focus({ preventScroll: true });
}

/** Matches plain text, since C++ names are full of regular expression metacharacters. */
function findMatches() {
  const wanted = search.value.trim().toLowerCase();
  const found = everything
    .map((sum) => sum.routine)
    .filter(({ name }) => name.toLowerCase().includes(wanted));
  goTo({ matches: wanted ? new Set(found) : null });
}

function showAll() {
  search.value = "";
  goTo({ focus: root, matches: null });
}

/** @param {MouseEvent} event */
function zoomToClicked(event) {
  const call = callOf(event.target);
  if (!call) return;
  // A frame with the focus shows its tooltip, which a mouse gets by pointing.
  const byMouse = event instanceof PointerEvent && event.pointerType === "mouse";
  if (byMouse && event.target instanceof HTMLElement) event.target.blur();
  goTo({ focus: call });
  if (!byMouse) focusBar(call);
}

/** @param {KeyboardEvent} event */
function moveByKey(event) {
  const call = callOf(event.target);
  if (!call || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Enter" || event.key === " ") goTo({ focus: call });
  else if (event.key.startsWith("Arrow")) focusBar(neighbours(call, view.weight)[event.key]);
  else return;
  event.preventDefault();
}

byId("graph").addEventListener("click", zoomToClicked);
byId("graph").addEventListener("keydown", moveByKey);
byId("reset").addEventListener("click", showAll);
search.addEventListener("input", findMatches);
addEventListener("popstate", ({ state }) => {
  updateView({ focus: zooms[state] ?? root });
  reveal(view.focus);
});
addEventListener("resize", () => drawGraph(view));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") showAll();
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

followTheme();
followWithTooltip(root, profile);
drawHeader();
updateView({});
