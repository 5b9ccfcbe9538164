// Which bus and node are shown in detail. That is kept in the address, so it can be sent on.
import {el} from "./dom.js";

export function choice() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return {bus: parts.get("bus"), node: Number(parts.get("node")) || null};
}

export const addressOf = (bus, node) => `#${new URLSearchParams(node ? {bus, node} : {bus})}`;

export function link(kind, bus, node, ...children) {
  const anchor = el(kind, ...children);
  anchor.href = addressOf(bus, node);
  return anchor;
}
