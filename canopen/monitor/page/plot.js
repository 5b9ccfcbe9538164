// A plot over time, with the latest values, or those under the pointer, in its caption.
import {clock, color, contextOf, el, setText} from "./dom.js";

const LEAST_SPAN_S = 15;
const AXIS_HEIGHT = 15;
const MARGIN = 7;
const LINES = [{name: "accent", dash: []}, {name: "second", dash: [4, 3]}];

// Round limits that take in the values.
function limitsOf(values, fromZero) {
  const least = Math.min(fromZero ? 0 : Infinity, ...values);
  const most = Math.max(...values);
  if (least === most)
    return fromZero ? [0, 1] : [least, most];
  const step = 10 ** Math.floor(Math.log10(most - least)) / 2;
  return [Math.floor(least / step) * step, Math.ceil(most / step) * step];
}

const plots = new WeakMap(); // By their canvases.

// For a new size or theme, which a plot without new points would otherwise not follow.
export function redrawPlots() {
  for (const canvas of document.querySelectorAll("figure canvas"))
    plots.get(canvas).draw();
}

export class Plot {
  // `series` has a label for each line. Points that are more than `gapS` apart are not joined.
  constructor({title, series = [""], format, keptS, gapS, fromZero = false, timeAxis = false}) {
    Object.assign(this, {format, keptS, gapS, fromZero, timeAxis, points: [], pointerX: null});
    this.readings = series.map(() => el("b"));
    this.canvas = el("canvas");
    this.canvas.setAttribute("aria-hidden", "true");
    plots.set(this.canvas, this);
    this.when = el("time");
    this.element = el("figure", el("figcaption", el("span", ...title), this.when,
      ...series.map((label, i) =>
        label ? el("span.series", `${label} `, this.readings[i]) : this.readings[i])), this.canvas);
    for (const name of ["pointermove", "pointerleave"]) {
      this.canvas.addEventListener(name, ({offsetX}) => {
        this.pointerX = name === "pointermove" ? offsetX : null;
        this.draw();
      });
    }
  }

  // A value is null where there is none. `text` replaces the formatted value in the caption.
  add(time, values, text) {
    const last = this.points[this.points.length - 1];
    if (last && time < last.time - this.gapS) // The controller's clock has been set back.
      this.points = [];
    else if (last && time - last.time < 0.01)
      return;
    this.points.push({time, values, text});
    while (this.points[0].time < time - this.keptS)
      this.points.shift();
  }

  caption(point) {
    this.readings.forEach((reading, i) => setText(reading,
      point.text || (point.values[i] === null ? "–" : this.format(point.values[i]))));
    setText(this.when, this.pointerX === null ? "" : clock(point.time));
  }

  draw() {
    const {points} = this;
    if (!points.length)
      return;
    const values = points.flatMap(point => point.values).filter(value => value !== null);
    const last = points[points.length - 1];
    this.element.classList.toggle("unset", !values.length);
    const {clientWidth: width, clientHeight: height} = this.canvas;
    const context = contextOf(this.canvas, width, height);
    if (!values.length) {
      this.caption(last);
      return;
    }
    const [low, high] = limitsOf(values, this.fromZero);
    const from = Math.min(points[0].time, last.time - LEAST_SPAN_S);
    const bottom = height - (this.timeAxis ? AXIS_HEIGHT : MARGIN);
    context.font = "10px system-ui, sans-serif";
    const labels = [low, high].map(this.format);
    const left = Math.max(40, ...labels.map(label => context.measureText(label).width + 6));
    const x = time => left + (time - from) / (last.time - from) * (width - left - 3);
    const y = value =>
      bottom - (high > low ? (value - low) / (high - low) : 0.5) * (bottom - MARGIN);
    this.drawAxes(context, {width, height, left, from, to: last.time},
      [[y(low), labels[0]], [y(high), labels[1]]]);
    this.readings.forEach((_, series) => this.drawLine(context, series, x, y));
    const distance = point => Math.abs(x(point.time) - this.pointerX);
    const read = this.pointerX === null
      ? last : points.reduce((best, point) => distance(point) < distance(best) ? point : best);
    read.values.forEach((value, series) => {
      context.fillStyle = color(LINES[series].name);
      if (value !== null)
        context.fillRect(x(read.time) - 2, y(value) - 2, 4, 4);
    });
    this.caption(read);
  }

  drawAxes(context, {width, height, left, from, to}, levels) {
    context.textAlign = "right";
    context.textBaseline = "middle";
    for (const [y, label] of levels) {
      context.fillStyle = color("line");
      context.fillRect(left, Math.round(y), width - left, 1);
      context.fillStyle = color("dim");
      context.fillText(label, left - 5, y);
    }
    if (!this.timeAxis)
      return;
    context.textBaseline = "bottom";
    context.fillText(clock(to), width, height);
    context.textAlign = "left";
    context.fillText(clock(from), left, height);
  }

  drawLine(context, series, x, y) {
    context.beginPath();
    let joinedUntil = -Infinity;
    for (const {time, values} of this.points) {
      if (values[series] === null)
        joinedUntil = -Infinity;
      else if (time > joinedUntil)
        context.moveTo(x(time) - 1, y(values[series])); // So that a lone point shows.
      if (values[series] !== null) {
        context.lineTo(x(time), y(values[series]));
        joinedUntil = time + this.gapS;
      }
    }
    context.strokeStyle = color(LINES[series].name);
    context.lineWidth = 1.5;
    context.lineJoin = "round";
    context.setLineDash(LINES[series].dash);
    context.stroke();
  }
}
