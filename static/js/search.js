// The sheet, and its search of the whole memory or the dialogue.

import { openDialog } from "./keys.js";
import { citeFromStore } from "./saving.js";

const ROWS = "#memories > .entry, #dialogue .turn:not([hidden])";
const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

const sheet = document.getElementById("sheet");
const field = () => document.getElementById("sheet-search");
const results = () => sheet.querySelector("[data-results]");
const shownQuery = () => results().querySelector("[data-query]")?.dataset.query;
const search = () => field().dispatchEvent(new Event("input", { bubbles: true }));

// Keys that were pressed for a sheet or for results that have not arrived. Null when none are awaited.
let early = null;

function showCitations() {
  for (const box of sheet.querySelectorAll("[data-cites]")) {
    box.disabled = !document.getElementById("cited");
    box.checked = Boolean(document.querySelector(`#cited [value="${box.value}"]`)?.checked);
    box.parentElement.hidden = box.disabled;
  }
}

function showSheet(opener) {
  openDialog(sheet, opener);
  if (results()?.id === "memories") field().focus();
  const ref = document.querySelector(".selected")?.dataset.refs;
  const turn = sheet.querySelector(`[data-evidence="${ref}"]`) ?? sheet.querySelector("[data-evidence]");
  turn?.scrollIntoView({ block: "center" });
}

// A hit in the dialogue opens among the turns around it, with the words still highlighted.
function showInContext(turn) {
  for (const each of sheet.querySelectorAll(".turn")) each.hidden = false;
  turn.focus({ preventScroll: true });
  turn.scrollIntoView({ block: "center" });
}

// Returns whether the key means something among the results.
function actOn(key) {
  const typing = document.activeElement === field();
  const current = document.activeElement.closest(ROWS);
  const rows = [...sheet.querySelectorAll(ROWS)];
  if (typing ? !["ArrowDown", "Enter"].includes(key) : !current && results()?.id !== "memories") return false;
  if (typing && shownQuery() !== field().value) {
    if (shownQuery() === undefined) search();
    early = [key];
  } else if (key === "Enter" && (current ?? (typing && rows[0]))?.matches?.(".turn")) {
    showInContext(current ?? rows[0]);
  } else if (typing || key in STEPS) {
    (rows[rows.indexOf(current) + (STEPS[key] ?? 1)] ?? (STEPS[key] < 0 ? field() : current))?.focus();
  } else if (key.toLowerCase() === "x" && current) {
    current.querySelector("[data-cites]")?.click();
  } else {
    return false;
  }
  return true;
}

function replay(key) {
  if (early) return early.push(key);
  if (key === "Escape") return sheet.close();
  if (!field() || !sheet.open || actOn(key)) return;
  if (document.activeElement !== field()) return key === "/" && field().focus();
  if (key === "Backspace") field().value = field().value.slice(0, -1);
  else if (key.length === 1) field().value += key;
  search();
}

function onKeydown(event) {
  const { key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // A second Escape does not wait for a slow server.
  if (key === "Escape" && early?.includes(key)) early = null;
  if (early && /^(.|Arrow(Up|Down)|Enter|Escape|Backspace)$/u.test(key)) {
    if (!event.repeat) early.push(key);
  } else if (!sheet.open || !actOn(key)) {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
}

function onFailure({ detail: { target } }) {
  if (!sheet.contains(target)) return;
  early = null;
  if (target !== results()) return;
  target.innerHTML = '<p class="notice error" role="alert">The search failed. Press Enter to try again.</p>';
  field().focus();
}

addEventListener("keydown", onKeydown, { capture: true });
addEventListener("htmx:sendError", onFailure);
addEventListener("htmx:timeout", onFailure);
// By now saving.js has refused a reply that is an error or the sign-in page.
addEventListener("htmx:beforeOnLoad", (event) => event.defaultPrevented && onFailure(event));
addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.target.id === "sheet-content") early = [];
});
addEventListener("htmx:afterSettle", ({ target, detail }) => {
  if (!sheet.contains(target)) return;
  if (target.id === "sheet-content") showSheet(detail.requestConfig.elt);
  showCitations();
  const keys = early ?? [];
  early = null;
  keys.forEach(replay);
});

sheet.addEventListener("click", ({ target }) => {
  const turn = target.closest("#dialogue:has(.turn[hidden]) .turn");
  if (turn) showInContext(turn);
});
sheet.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-cites]")) return;
  const box = citeFromStore(target.value, target.dataset.cites);
  box.checked = target.checked;
  box.dispatchEvent(new Event("input", { bubbles: true }));
});
