// The top of the page: one verdict, the totals, and the list of what needs attention.
import {link} from "./choice.js";
import {SIGNS, badge, byTone, troublesOf} from "./conditions.js";
import {$, count, el, percent, plural, rebuild, setFacts, setText, span} from "./dom.js";
import {labelOf} from "./names.js";

const NODES_NAMED = 6;

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

export function showVerdict(tone, words) {
  $("#verdict").className = tone;
  setText($("#verdict"), `${SIGNS[tone]} ${words}`);
  document.title = `${SIGNS[tone]} ${words} · Weft`;
}

function verdictOf(status, troubles) {
  if (!troubles.length) {
    return status.node_count === 1
      ? "The node is operational" : `All ${count(status.node_count)} nodes operational`;
  }
  const nodes = sum(troubles, trouble => trouble.ids ? trouble.ids.length : 0);
  const buses = new Set(troubles.filter(one => !one.ids).map(one => one.bus)).size;
  const subjects = [buses && plural(buses, "bus", "buses"), nodes && plural(nodes, "node")];
  const verb = nodes + buses === 1 ? "needs" : "need";
  return `${subjects.filter(Boolean).join(" and ")} ${verb} attention`;
}

function troubleRow(trouble) {
  const {bus, ids = [], detail = ""} = trouble;
  const rest = ids.length > NODES_NAMED ? `and ${ids.length - NODES_NAMED} more` : detail;
  return el("li", badge(trouble), link("a", bus, null, bus),
    ...ids.slice(0, NODES_NAMED).map(id => link("a", bus, id, labelOf(bus, id))),
    el("span.note", rest));
}

export function showSummary(status) {
  const {buses} = status;
  const troubles = buses.flatMap(bus => troublesOf(bus).map(one => ({...one, bus: bus.name})));
  troubles.sort((a, b) => byTone(a, b) || Boolean(a.ids) - Boolean(b.ids));
  const tone = troubles.length ? troubles[0].tone : "good";
  showVerdict(tone, verdictOf(status, troubles));
  $("#trouble").hidden = !troubles.length;
  $("#trouble").className = tone;
  rebuild($("#trouble ul"), [status.instance, status.changes, troubles],
    () => troubles.map(troubleRow));
  const loads = buses.map(bus => bus.load).filter(load => load !== null);
  setFacts($("#totals"), [
    ["Operational", `${count(status.operational)} of ${count(status.node_count)}`],
    ["Frames/s", count(sum(buses, bus => bus.frames_per_s))],
    [buses.length > 1 ? "Highest load" : "Load", percent(loads.length ? Math.max(...loads) : null)],
    ["Dropped", count(sum(buses, bus => bus.dropped))],
    ["Running for", span(status.uptime_s)],
  ]);
}
