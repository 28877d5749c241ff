// The sheet that searches the whole memory. It is loaded when first opened.

import { citeFromStore } from "./saving.js";

const sheet = document.getElementById("sheet");
const cited = (ref) => document.querySelector(`#cited [value="${ref}"]`);

export function showCitations() {
  for (const box of sheet.querySelectorAll("[data-cites]")) {
    box.disabled = !document.getElementById("cited");
    box.checked = Boolean(cited(box.value)?.checked);
    box.parentElement.hidden = box.disabled;
  }
}

sheet.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-cites]")) return;
  const box = citeFromStore(target.value, target.dataset.cites);
  box.checked = target.checked;
  box.dispatchEvent(new Event("input", { bubbles: true }));
});

sheet.addEventListener("keydown", (event) => {
  const entries = [...sheet.querySelectorAll("#memories > .entry")];
  const typing = event.target.id === "memory-search";
  const keys = typing ? { ArrowDown: 1, Enter: 1 } : { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };
  const current = event.target.closest("#memories > .entry");
  if (!entries.length || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in keys) {
    const place = entries.indexOf(current) + keys[event.key];
    (place < 0 ? document.getElementById("memory-search") : entries[place])?.focus();
  } else if (event.key.toLowerCase() === "x" && current) {
    current.querySelector("[data-cites]").click();
  } else {
    return;
  }
  event.preventDefault();
});
