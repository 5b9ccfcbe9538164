// What a node or a bus can be like, in words, signs and tones.
import {el} from "./dom.js";

// By a node's letter in its bus's `grid`, from the worst to the best.
export const CONDITIONS = {
  "X": {name: "lost", sign: "✕", tone: "bad"},
  "!": {name: "failed", sign: "!", tone: "bad", words: "boot failed"},
  "F": {name: "fault", sign: "◆", tone: "bad", words: "axis in fault"},
  "E": {name: "emergency", sign: "▲", tone: "warn"},
  ".": {name: "absent", sign: "?", tone: "warn"},
  "s": {name: "stopped", sign: "■", tone: "idle"},
  "p": {name: "pre-operational", sign: "○", tone: "idle"},
  "#": {name: "operational", sign: "✓", tone: "good"},
};

export const STALE_S = 3;
export const WELL = "#";
export const SIGNS = {bad: "✕", warn: "▲", idle: "○", good: "✓"};
const TONES = Object.keys(SIGNS);

export const byTone = (a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone);
export const wordsOf = condition => condition.words || condition.name;
export const conditionNamed = name => Object.values(CONDITIONS).find(one => one.name === name);

export const badge = ({tone, sign = SIGNS[tone], name, words = name}) =>
  el(`span.badge.${tone}`, `${sign} ${words}`);

// All that is amiss on a bus, worst first. Those of its nodes have their `ids`.
export function troublesOf(bus) {
  const troubles = [];
  if (bus.age_s > STALE_S)
    troubles.push({tone: "bad", words: "hangs", detail: "what is shown of it is out of date"});
  if (bus.link !== "up")
    troubles.push({tone: "bad", words: bus.link, detail: "the state of its CAN link"});
  if (bus.stalled)
    troubles.push({tone: "bad", words: "stalled", detail: "a control thread stopped waiting"});
  if (bus.failed)
    troubles.push({tone: "bad", words: "halted", detail: "a mandatory node has failed"});
  for (const [letter, condition] of Object.entries(CONDITIONS)) {
    if (letter !== WELL && bus.grid.includes(letter))
      troubles.push({...condition, ids: idsOf(bus).filter(id => bus.grid[id - 1] === letter)});
  }
  return troubles.sort(byTone);
}

export const idsOf = bus => [...bus.grid].flatMap((letter, i) => letter === " " ? [] : [i + 1]);
