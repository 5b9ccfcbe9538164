// Light or dark: as the system has it, until the reader chooses the other.
import {$} from "./dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const {classList} = document.documentElement;

// A browser may forbid storage. The choice then lasts as long as the page.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch (error) {
    return null;
  }
}

function follow() {
  const stored = withStorage(storage => storage.getItem("theme"));
  classList.toggle("dark", stored ? stored === "dark" : system.matches);
}

$("#theme").addEventListener("click", () => {
  const dark = classList.toggle("dark");
  withStorage(storage => dark === system.matches
    ? storage.removeItem("theme") : storage.setItem("theme", dark ? "dark" : "light"));
});
system.addEventListener("change", follow);
follow();
