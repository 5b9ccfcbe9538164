// The nodes of one bus on a small canvas, so that thousands cost no elements. A node that is well
// is a dot, and any other fills its place.
import {addressOf} from "./choice.js";
import {CONDITIONS, WELL, wordsOf} from "./conditions.js";
import {color, contextOf, el} from "./dom.js";
import {labelOf} from "./names.js";

const COLUMNS = 32;
const ROW_HEIGHT = 5;

export class NodeMap {
  constructor() {
    this.element = el("canvas");
    this.element.setAttribute("aria-hidden", "true");
    this.element.addEventListener("pointermove", event => {
      const id = this.idAt(event);
      const {name, grid} = this.bus;
      this.element.title = id ? `${labelOf(name, id)}: ${wordsOf(CONDITIONS[grid[id - 1]])}` : "";
    });
    // A finger is too broad for a node, so it chooses the bus.
    this.element.addEventListener("click", event => {
      if (event.pointerType !== "mouse" || !this.idAt(event))
        return;
      event.preventDefault();
      location.hash = addressOf(this.bus.name, this.idAt(event));
    });
    new ResizeObserver(([entry]) => {
      this.width = entry.contentRect.width;
      this.draw();
    }).observe(this.element);
  }

  idAt({offsetX, offsetY}) {
    const place =
      Math.floor(offsetY / ROW_HEIGHT) * COLUMNS + Math.floor(offsetX / this.width * COLUMNS);
    return CONDITIONS[this.bus.grid[place]] ? place + 1 : null;
  }

  show(bus) {
    this.bus = bus;
    this.draw();
  }

  draw() {
    const {grid} = this.bus;
    const look = [grid, this.width, document.documentElement.className].join();
    if (look === this.look)
      return;
    this.look = look;
    const height = Math.ceil(grid.length / COLUMNS) * ROW_HEIGHT;
    this.element.style.height = `${height}px`;
    const context = contextOf(this.element, this.width, height);
    const step = this.width / COLUMNS;
    const quiet = color("quiet");
    [...grid].forEach((letter, place) => {
      if (!CONDITIONS[letter])
        return;
      const size = letter === WELL ? 3 : ROW_HEIGHT;
      const inset = (ROW_HEIGHT - size) / 2;
      context.fillStyle = letter === WELL ? quiet : color(CONDITIONS[letter].tone);
      context.fillRect(Math.floor(place % COLUMNS * step) + inset,
        Math.floor(place / COLUMNS) * ROW_HEIGHT + inset, size, size);
    });
  }
}
