// Elements and numbers. Every text reaches the page through here, as a text node.

export const $ = selector => document.querySelector(selector);

// An element such as "span.badge.bad". Its children are elements or texts.
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  element.append(...children);
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text)
    element.textContent = text;
}

export function setCurrent(element, isCurrent) {
  if (isCurrent)
    element.setAttribute("aria-current", "true");
  else
    element.removeAttribute("aria-current");
}

const shown = new WeakMap();

// Builds an element's children anew only if `data` has changed, so focus and selection last.
export function rebuild(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) !== key)
    element.replaceChildren(...build(data));
  shown.set(element, key);
}

// Fills a <dl> from [name, text, isWide] rows, and leaves out those without a text.
export function setFacts(list, rows) {
  const present = rows.filter(row => row[1]);
  rebuild(list, present.map(([name, , wide]) => [name, wide]),
    names => names.map(([name, wide]) => el(wide ? "div.wide" : "div", el("dt", name), el("dd"))));
  present.forEach((row, i) => setText(list.children[i].lastChild, row[1]));
}

// A colour of the theme, for a canvas.
export const color = name =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Sizes a canvas for the screen's pixels, which clears it, and returns its context.
export function contextOf(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

const grouped = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const precise = new Intl.NumberFormat("en", {maximumSignificantDigits: 10});
const two = number => String(number).padStart(2, "0");

export const count = number => grouped.format(number);
export const real = number => precise.format(number);
export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const hex = (number, digits) => number.toString(16).toUpperCase().padStart(digits, "0");
export const percent = share =>
  share === null ? "–" : `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;
export const micros = us =>
  us < 1000 ? `${Math.round(us)} µs` : `${Number((us / 1000).toPrecision(3))} ms`;

export function span(seconds) {
  const [s, min, h] = [1, 60, 3600].map(unit => Math.floor(seconds / unit));
  if (h >= 24)
    return `${Math.floor(h / 24)} d ${h % 24} h`;
  return h ? `${h} h ${min % 60} min` : min ? `${min} min` : `${s} s`;
}

// These take seconds since 1970, and give the browser's local time.
export function clock(time) {
  const date = new Date(1000 * time);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":");
}

export function moment(time) {
  const date = new Date(1000 * time);
  const day = `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
  return `${day} ${clock(time)}.${String(date.getMilliseconds()).padStart(3, "0")}`;
}
