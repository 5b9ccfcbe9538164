// Every bus with its nodes: by name if they are few, by node-ID if more, and else as maps.
import {Cells} from "./cells.js";
import {link} from "./choice.js";
import {CONDITIONS, badge, troublesOf, wordsOf} from "./conditions.js";
import {$, count, el, percent, rebuild, setCurrent, setText} from "./dom.js";
import {NodeMap} from "./map.js";

const MOST_NAMED = 24;
const MOST_CELLS = 300;
let rows = [];

export const isDense = status => status.node_count > MOST_CELLS;

function makeRow(bus, dense) {
  const nodes = dense ? new NodeMap() : new Cells(bus);
  const name = dense ? el("span.name", bus.name) : link("a.name", bus.name, null, bus.name);
  const [state, figures] = [el("span"), el("span.note")];
  const parts = [el("div.title", name, state, figures), nodes.element];
  const element = dense ? link("a", bus.name, null, ...parts) : el("div", ...parts);
  return {element, name, state, figures, nodes};
}

function showRow(row, bus, chosen, dense) {
  const troubles = troublesOf(bus);
  const [worst] = troubles;
  const amiss = troubles.reduce((total, one) => total + (one.ids ? one.ids.length : 0), 0);
  const ofBus = troubles.filter(one => !one.ids);
  const badges = dense && worst ? [ofBus[0] || {...worst, words: amiss}] : ofBus;
  rebuild(row.state, badges, () => badges.map(badge));
  const figures = [`${bus.operational} of ${bus.node_count} operational`,
    `${count(bus.frames_per_s)} frames/s`];
  if (bus.load !== null)
    figures.push(`${percent(bus.load)} load`);
  if (bus.dropped)
    figures.push(`${count(bus.dropped)} dropped`);
  setText(row.figures, dense ? percent(bus.load) : figures.join(" · "));
  if (dense) {
    row.element.className = `tile ${worst ? worst.tone : ""}`;
    row.element.title = `${bus.name}: ${figures.join(", ")}`;
  }
  setCurrent(dense ? row.element : row.name, chosen.bus === bus.name);
  row.nodes.show(bus, chosen);
}

export function showBuses(status, chosen) {
  const dense = isDense(status);
  $("#buses").className = dense ? "dense" : status.node_count <= MOST_NAMED ? "named" : "";
  rebuild($("#buses"), [status.instance, status.changes], () => {
    rows = status.buses.map(bus => makeRow(bus, dense));
    return rows.map(row => row.element);
  });
  status.buses.forEach((bus, i) => showRow(rows[i], bus, chosen, dense));
}

$("#legend").append(...Object.values(CONDITIONS).reverse().map(condition =>
  el(`li.${condition.tone}`, el("b", condition.sign), ` ${wordsOf(condition)}`)));
