// Keeps the page's parts supplied, and says so when the controller does not answer.
import {BusPanel} from "./bus.js";
import {isDense, showBuses} from "./buses.js";
import {addressOf, choice} from "./choice.js";
import {CONDITIONS, STALE_S} from "./conditions.js";
import {$, moment, setText, span} from "./dom.js";
import {lastEventId, showEvents} from "./log.js";
import {learnNames} from "./names.js";
import {NodePanel} from "./node.js";
import {redrawPlots} from "./plot.js";
import {ask, repeat} from "./poll.js";
import {showSummary, showVerdict} from "./summary.js";
import "./theme.js";

const NETWORK_MS = 500;
const BUS_MS = 1000;
const NODE_MS = 250;
const WHOLE_PATIENCE_MS = 15000;

let status = null;
let busPanel = null;
let opener = null; // The element that had the focus when the details were opened.
const following = new Map();

const editionOf = ({instance, changes}) => `${instance} ${changes}`;

// Has `start` begin a poll if `subject` is a new one for this panel, and ends the poll before it.
function follow(panel, subject, start) {
  const key = subject && JSON.stringify([editionOf(status), subject]);
  const before = following.get(panel) || {};
  if (before.key === key)
    return;
  if (before.stop)
    before.stop();
  following.set(panel, {key, stop: key && start()});
}

function followBus(bus) {
  const panel = busPanel = new BusPanel(bus, isDense(status));
  return repeat(BUS_MS, async isWanted => {
    const answer = await ask({bus: bus.name, after: panel.lastPoint});
    if (isWanted())
      panel.show(answer);
  });
}

function followNode(bus, node) {
  let panel = null;
  $("#node").replaceChildren();
  return repeat(NODE_MS, async isWanted => {
    const answer = await ask({bus: bus.name, node});
    if (!isWanted())
      return;
    panel = panel || new NodePanel(answer);
    panel.show(answer);
  });
}

function showChoice() {
  const wish = choice();
  const wished = status.buses.find(one => one.name === wish.bus);
  const bus = wished || status.buses[0];
  const node = wished && CONDITIONS[wished.grid[wish.node - 1]] ? wish.node : null;
  const chosen = {bus: bus && bus.name, node};
  document.body.classList.toggle("chosen", Boolean(wished));
  $("#node").hidden = !node;
  $("#bus").hidden = !bus || Boolean(node);
  showBuses(status, chosen);
  follow("bus", bus && [bus.name], () => followBus(bus));
  follow("node", node && [bus.name, node], () => followNode(bus, node));
  if (bus)
    busPanel.showNodes(bus, chosen);
}

function showSilence(verdict, words) {
  document.body.classList.toggle("silent", Boolean(verdict));
  $("#silence").hidden = !verdict;
  setText($("#silence"), words || "");
  if (verdict)
    showVerdict("bad", verdict);
}

async function pollNetwork() {
  let answer = status && await ask({after: lastEventId()});
  const isWhole = !status || editionOf(answer) !== editionOf(status);
  if (isWhole) {
    answer = await ask({}, WHOLE_PATIENCE_MS);
    learnNames(answer);
  }
  status = answer; // eslint-disable-line require-atomic-updates
  showSummary(status);
  showEvents(status, isWhole);
  showChoice();
  if (status.age_s > STALE_S)
    showSilence("The buses do not answer", "The controller is there, but its loop has not " +
      `answered for ${span(status.age_s)}. What is shown may be that old.`);
  else
    showSilence(null);
}

function onFailure(error) {
  const cause = error.name === "Error" ? ` (${error.message})` : "";
  const since = status ? ` What is shown is from ${moment(status.time).slice(0, -4)}.` : "";
  showSilence("No answer", `The controller does not answer${cause}.${since} Trying again…`);
}

// Beside maps, a node gives way to its bus. An empty "#" would scroll the page to its top.
function closeDetails() {
  const {bus, node} = choice();
  if (bus !== null)
    location.hash = node && isDense(status) ? addressOf(bus) : "#none";
}

addEventListener("hashchange", () => {
  if (!status)
    return;
  if (!$("aside").contains(document.activeElement))
    opener = document.activeElement;
  showChoice();
  $("aside").scrollTop = 0;
  const next = choice().bus === null ? opener : $("aside > section:not([hidden])");
  if (next)
    next.focus({preventScroll: true});
});
addEventListener("keydown", ({key, target}) => {
  if (key === "Escape" && target.tagName !== "INPUT")
    closeDetails();
});

function redraw() {
  if (status)
    showChoice();
  redrawPlots();
}

addEventListener("resize", redraw);
new MutationObserver(redraw).observe(document.documentElement, {attributeFilter: ["class"]});
$("#close").addEventListener("click", closeDetails);
repeat(NETWORK_MS, pollNetwork, onFailure);
