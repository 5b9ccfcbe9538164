// One node in detail, with a plot for each value of its PDOs.
import {link} from "./choice.js";
import {badge, conditionNamed} from "./conditions.js";
import {$, count, el, hex, moment, real, rebuild, setFacts, setText, span} from "./dom.js";
import {Plot} from "./plot.js";

const IDENTITY = {
  device_type: "Device type",
  vendor_id: "Vendor-ID",
  product_code: "Product code",
  revision_number: "Revision",
  serial_number: "Serial number",
};
const ERROR_BITS = ["generic", "current", "voltage", "temperature", "communication",
  "device profile", "reserved", "manufacturer"];
const OLD_S = 2;

function identityNumber({found, expected}, key) {
  const wanted = key in expected && `expected ${hex(expected[key], 8)}`;
  if (!(key in found))
    return wanted && `${wanted}, not read`;
  return hex(found[key], 8) + (wanted && found[key] !== expected[key] ? `, but ${wanted}` : "");
}

function identityFacts(node) {
  const {identity} = node;
  const watch = `${node.guarded ? "guarding" : "heartbeat"}, lost after ${node.timeout_ms} ms`;
  return [
    ["Product", identity.product, true],
    ["Vendor", identity.vendor, true],
    ["Order code", identity.order_code, true],
    ...Object.entries(IDENTITY).map(([key, name]) => [name, identityNumber(identity, key), true]),
    ["Watched by", node.timeout_ms ? watch : "nothing", true],
    ["Mandatory", node.mandatory && "yes", true],
  ];
}

function bootLines(boot) {
  if (!boot)
    return [el("p.note", "No boot has been reported.")];
  const tone = ["ok", "L"].includes(boot.status) ? "good" : "bad";
  return [el("p", badge({tone, words: boot.status === "ok" ? "ok" : `status ${boot.status}`}),
    ` ${boot.message} `, el("time", boot.when))];
}

function emergencyLine(emcy) {
  const bits = ERROR_BITS.filter((_, bit) => emcy.register >> bit & 1).join(", ") || "no error";
  return el("p", badge({tone: emcy.code ? "warn" : "good", words: hex(emcy.code, 4)}),
    ` ${emcy.meaning || "no standard meaning"} `, el("time", emcy.when), el("br"),
    el("span.note", `Error register: ${bits}. Data: ${emcy.data}`));
}

function axisTone({state}) {
  if (!state)
    return "idle";
  return state.startsWith("Fault") ? "bad" : state.startsWith("Quick") ? "warn"
    : state === "Operation enabled" ? "good" : "idle";
}

// To the second, since the milliseconds of one moment may differ from one answer to the next.
const dated = ({time, ...rest}) => ({...rest, when: moment(time).slice(0, -4)});

export class NodePanel {
  constructor(node) {
    this.state = el("span");
    this.axes = node.axes.map(() => ({title: el("p.axis"), facts: el("dl.facts")}));
    this.emergencies = el("div");
    this.boot = el("div");
    this.counters = el("dl.facts");
    this.identity = el("dl.facts");
    this.pdos = node.pdos.map(pdo => ({
      title: el("h3"),
      plots: pdo.values.map(value => new Plot({
        title: [`${value.name} `, el("span.note", value.object)], format: real, keptS: 60, gapS: 2,
      })),
    }));
    $("#node").replaceChildren(
      el("div.heading", el("h2", node.name || `Node ${node.id}`), this.state),
      el("p.note", `Node ${node.id} on `, link("a", node.bus, null, node.bus)),
      ...this.axes.flatMap(axis => [axis.title, axis.facts]),
      el("h3", "Emergencies"), this.emergencies,
      el("h3", "Last boot"), this.boot, this.counters,
      ...this.pdos.flatMap(pdo => [pdo.title, ...pdo.plots.map(plot => plot.element)]),
      el("h3", "Identity"), this.identity);
  }

  show(node) {
    rebuild(this.state, node.condition, name => [badge(conditionNamed(name))]);
    node.axes.forEach((axis, i) => this.showAxis(this.axes[i], axis, node.axes.length > 1));
    rebuild(this.emergencies, node.last_emergencies.map(dated).reverse(),
      list => list.length ? list.map(emergencyLine) : [el("p.note", "None.")]);
    rebuild(this.boot, node.boot && dated(node.boot), bootLines);
    setFacts(this.counters, [
      ["NMT state", node.state],
      ["Boot-ups", count(node.boot_ups)],
      ["Boots", count(node.boots)],
      ["Failed boots", count(node.failed_boots)],
      ["Losses", count(node.losses)],
      ["Emergencies", count(node.emergencies)],
    ]);
    setFacts(this.identity, identityFacts(node));
    node.pdos.forEach((pdo, i) => this.showPdo(this.pdos[i], pdo, node));
  }

  showAxis({title, facts}, axis, numbered) {
    const name = ["Axis", numbered && String(axis.channel), axis.name].filter(Boolean).join(" ");
    rebuild(title, axis.state, words =>
      [el("b", `${name} `), badge({tone: axisTone(axis), words: words || "state not known"})]);
    setFacts(facts, axis.state ? [
      ["Position", "position" in axis && real(axis.position)],
      ["Mode", axis.mode],
      ["Statusword", hex(axis.statusword, 4)],
    ] : []);
  }

  // The plot of a node that is not running has a gap, while its caption keeps the last value.
  showPdo({title, plots}, pdo, node) {
    const isInput = pdo.kind === "tpdo";
    const ageS = pdo.time ? node.time - pdo.time : 0;
    const age = ageS > OLD_S ? `, ${span(ageS)} ago` : "";
    setText(title, `${pdo.kind} ${pdo.number} · ${isInput ? "from" : "to"} the node${age}`);
    const running = node.state === "operational" && node.condition !== "lost";
    pdo.values.forEach(({value = null, text = isInput ? "not received" : "not set"}, i) => {
      plots[i].add(node.time, [running ? value : null], text);
      plots[i].draw();
    });
  }
}
