// The names of the nodes, which are fetched only when the network changes, and the search by them.
import {link} from "./choice.js";
import {$, count, el} from "./dom.js";

const MOST_FOUND = 24;
let buses = new Map();

export function learnNames(status) {
  buses = new Map(status.buses.map(bus =>
    [bus.name, new Map(bus.nodes.map(node => [node.id, node.name]))]));
}

export const nameOf = (bus, id) => (buses.has(bus) && buses.get(bus).get(id)) || "";

export const labelOf = (bus, id) => [id, nameOf(bus, id)].filter(Boolean).join(" · ");

function search(text) {
  const found = [];
  for (const [bus, nodes] of buses) {
    for (const [id, name] of nodes) {
      const place = `${bus}:${id}`;
      if (place.toLowerCase() === text || String(id) === text || name.toLowerCase().includes(text))
        found.push([bus, id, `${place} ${name}`]);
    }
  }
  return found;
}

$("#find").addEventListener("input", ({target}) => {
  const text = target.value.trim().toLowerCase();
  const found = text ? search(text) : [];
  const rest = found.length > MOST_FOUND ? `and ${count(found.length - MOST_FOUND)} more` : "";
  $("#found").hidden = !text;
  $("#found").replaceChildren(...found.slice(0, MOST_FOUND).map(one => link("a", ...one)),
    el("span.note", found.length ? rest : "No such node"));
});

$("#find").addEventListener("keydown", ({key}) => {
  if (key === "Enter" && $("#found a"))
    $("#found a").click();
});
