// The nodes of one bus as links, which are one stop for Tab and are walked with the arrow keys.
import {link} from "./choice.js";
import {CONDITIONS, idsOf, wordsOf} from "./conditions.js";
import {el, setCurrent} from "./dom.js";
import {labelOf} from "./names.js";

function walk(event) {
  const {target, currentTarget: grid} = event;
  const cells = [...grid.children];
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns}[event.key];
  const next = step && cells[cells.indexOf(target) + step];
  if (!next)
    return;
  event.preventDefault();
  target.tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

export class Cells {
  constructor(bus) {
    this.ids = idsOf(bus);
    this.grid = "";
    this.element = el("div.cells", ...this.ids.map(id => link("a", bus.name, id)));
    [...this.element.children].forEach((cell, i) => cell.setAttribute("tabindex", i ? -1 : 0));
    this.element.addEventListener("keydown", walk);
  }

  show(bus, chosen) {
    this.ids.forEach((id, i) => {
      const cell = this.element.children[i];
      const condition = CONDITIONS[bus.grid[id - 1]];
      setCurrent(cell, chosen.bus === bus.name && chosen.node === id);
      if (!condition || bus.grid[id - 1] === this.grid[id - 1])
        return;
      const label = labelOf(bus.name, id);
      cell.className = `cell ${condition.tone}`;
      cell.title = `${label}: ${wordsOf(condition)}`;
      cell.setAttribute("aria-label", `Node ${cell.title}`);
      cell.replaceChildren(el("span", label), el("span", `${condition.sign} ${wordsOf(condition)}`),
        el("b", condition.tone === "good" ? String(id) : `${condition.sign}${id}`));
    });
    this.grid = bus.grid;
  }
}
