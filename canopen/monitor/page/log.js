// The event log, newest first, and its filter.
import {link} from "./choice.js";
import {$, count, el, moment, plural, setText} from "./dom.js";
import {nameOf} from "./names.js";

const KEPT = 1000; // Of each level, as in the controller.
const MOST_SHOWN = 200;
const LEVELS = {
  info: {rank: 0, tone: "idle", sign: "·"},
  warning: {rank: 1, tone: "warn", sign: "▲"},
  error: {rank: 2, tone: "bad", sign: "✕"},
};

const list = $("#log ol");
let events = [];
let lost = 0;

const placeOf = event => event.node ? `${event.bus}:${event.node}` : event.bus;

// A word that is a bus's name or bus:ID must match in full, or "line1" would find "line12" too.
function matcher() {
  const least = LEVELS[$("#log-level").value].rank;
  const buses = new Set(events.map(event => event.bus.toLowerCase()));
  const tests = $("#log-text").value.toLowerCase().split(/\s+/).filter(Boolean).map(word => {
    if (buses.has(word))
      return event => event.bus.toLowerCase() === word;
    if (buses.has(word.replace(/:\d+$/, "")))
      return event => placeOf(event).toLowerCase() === word;
    return event => event.words.includes(word);
  });
  return event => LEVELS[event.level].rank >= least && tests.every(test => test(event));
}

function rowOf(event) {
  const {tone, sign} = LEVELS[event.level];
  const name = nameOf(event.bus, event.node);
  event.row = event.row || el(`li.${tone}`, el("time", moment(event.time)),
    el("b", `${sign} ${event.event}`),
    event.bus ? link("a", event.bus, event.node, placeOf(event), el("span.note", ` ${name}`))
      : el("span"),
    el("span", event.message));
  return event.row;
}

// Rows that stay are not moved, so the reader's place and focus last.
function draw() {
  const matching = events.filter(matcher());
  const rows = matching.slice(0, MOST_SHOWN).map(rowOf);
  const wanted = new Set(rows);
  [...list.children].filter(row => !wanted.has(row)).forEach(row => row.remove());
  rows.forEach((row, i) => {
    if (list.children[i] !== row)
      list.insertBefore(row, list.children[i] || null);
  });
  const notes = [`${count(rows.length)} of ${plural(events.length, "event")} shown.`];
  if (matching.length > rows.length)
    notes.push("Filter to see older ones.");
  if (lost)
    notes.push(`${plural(lost, "event")} came too fast to be kept.`);
  setText($("#log > .note"), notes.join(" "));
}

// `status.events` are all that the controller has if `isWhole`, and else the new ones.
export function showEvents(status, isWhole) {
  if (!isWhole && !status.events.length && status.events_lost === lost)
    return;
  lost = status.events_lost;
  for (const event of status.events) {
    event.words = [event.level, event.event, event.cause, placeOf(event),
      nameOf(event.bus, event.node), event.message].join(" ").toLowerCase();
  }
  const seen = {info: 0, warning: 0, error: 0};
  events = [...status.events].reverse().concat(isWhole ? [] : events)
    .filter(event => ++seen[event.level] <= KEPT);
  draw();
}

export const lastEventId = () => events.length ? events[0].id : 0;

$("#log-text").addEventListener("input", draw);
$("#log-level").addEventListener("change", draw);
