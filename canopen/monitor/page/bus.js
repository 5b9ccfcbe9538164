// One bus in detail: its plots, its counters and, beside the maps of a large network, its nodes.
import {Cells} from "./cells.js";
import {badge, troublesOf} from "./conditions.js";
import {$, count, el, micros, percent, rebuild, setFacts} from "./dom.js";
import {Plot} from "./plot.js";

const OVER_TIME = {keptS: 600, gapS: 5, fromZero: true, timeAxis: true};
const DURATIONS = {
  sync_lateness: "SYNC late by",
  inputs: "Inputs in after",
  turn_round: "Commit after",
};
const COUNTERS = {
  rx_frames: "Frames in",
  tx_frames: "Frames out",
  rx_pdos: "PDOs in",
  tx_pdos: "PDOs out",
  error_frames: "Error frames",
  bad_pdos: "Short PDOs",
  cycles: "Cycles",
  incomplete_cycles: "Incomplete cycles",
  skipped_syncs: "Skipped SYNCs",
  late_commits: "Late commits",
  missed_cycles: "Missed cycles",
};

const plots = $("#plots");
const [heading, figures, untimedNote] = plots.children;

export class BusPanel {
  constructor(bus, dense) {
    this.lastPoint = 0;
    this.cells = dense && new Cells(bus);
    this.state = el("span");
    this.facts = el("dl.facts");
    this.load =
      new Plot({title: ["Bus load"], series: ["mean"], format: percent, ...OVER_TIME});
    this.frames =
      new Plot({title: ["Frames/s"], series: ["mean"], format: count, ...OVER_TIME});
    this.durations = Object.entries(DURATIONS).map(([key, title]) => [key,
      new Plot({title: [title], series: ["median", "longest"], format: micros, ...OVER_TIME})]);
    $("#bus").replaceChildren(el("div.heading", el("h2", `Bus ${bus.name}`), this.state),
      ...dense ? [this.cells.element, plots] : [], el("h3", "Counters"), this.facts);
    if (!dense)
      $("#log").before(plots);
    plots.hidden = true;
    heading.textContent = `Load and cycle of ${bus.name}`;
    this.plots = [this.load, this.frames, ...this.durations.map(([, plot]) => plot)];
    figures.replaceChildren(...this.plots.map(plot => plot.element));
  }

  showNodes(bus, chosen) {
    const troubles = troublesOf(bus).filter(one => !one.ids);
    rebuild(this.state, troubles,
      () => (troubles.length ? troubles : [{tone: "good", words: "link up"}]).map(badge));
    if (this.cells)
      this.cells.show(bus, chosen);
  }

  show(bus) {
    for (const point of bus.history) {
      this.lastPoint = point.id;
      this.load.add(point.time, [point.load]);
      this.frames.add(point.time, [point.frames_per_s]);
      for (const [key, plot] of this.durations) {
        const {median_us = null, longest_us = null} = point[key] || {};
        plot.add(point.time, [median_us, longest_us]);
      }
    }
    plots.hidden = !this.lastPoint;
    for (const plot of this.plots)
      plot.element.hidden = plot.points.every(point => point.values[0] === null);
    this.frames.element.hidden = !this.load.element.hidden;
    untimedNote.hidden =
      !bus.counters.cycles || !new Map(this.durations).get("inputs").element.hidden;
    this.plots.forEach(plot => plot.draw());
    setFacts(this.facts, [
      ["Bit rate", bus.bit_rate ? `${count(bus.bit_rate / 1000)} kbit/s`
        : "unknown; give a baudrate to see the load", true],
      ["SYNC period", bus.sync_period_us ? micros(bus.sync_period_us) : "none", true],
      ["Frames dropped", count(bus.dropped), true],
      ...Object.entries(COUNTERS).map(([key, name]) => [name, count(bus.counters[key])]),
    ]);
  }
}
