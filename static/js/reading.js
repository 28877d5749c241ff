// Moving through a trace: selection, folds, citations, and highlighting words.

import { onKey, openDialog } from "./keys.js";
import { citeFromStore } from "./saving.js";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const selected = () => document.querySelector(".selected");

const LONG_TEXT = 1000;
const LINE = 30;
const isLong = ({ textContent: words }) => words.length + LINE * words.split("\n").length > LONG_TEXT;

// The height, within a text, from which the most different highlighted words are in sight.
function bestPlace(text) {
  const marks = all("mark", text).map((mark) => ({ top: mark.offsetTop, word: mark.textContent.toLowerCase() }));
  const below = (from) => marks.filter(({ top }) => top >= from && top < from + text.clientHeight / 2);
  const counts = marks.map(({ top }) => new Set(below(top).map(({ word }) => word)).size);
  return marks[counts.indexOf(Math.max(...counts))]?.top ?? 0;
}

// Only texts that come into sight are laid out, since a case may have dozens of long ones.
const inSight = new IntersectionObserver((changes) => {
  for (const { target: text } of changes.filter((change) => change.isIntersecting)) {
    inSight.unobserve(text);
    text.scrollTop = bestPlace(text) - 2 * parseFloat(getComputedStyle(text).lineHeight);
    text.classList.toggle("from-middle", text.scrollTop > 0);
  }
});

// One long turn would fill its column, so it shows a few lines at its best match until it is opened.
function clipLongTexts(root) {
  inSight.disconnect();
  const texts = all(".entries .entry > .text:not(.clipped)", root).filter(
    (text) => isLong(text) && !text.querySelector(".folded, ins, del"),
  );
  for (const text of texts) {
    text.classList.add("clipped");
    const button = Object.assign(document.createElement("button"), { type: "button", className: "plain more", tabIndex: -1 });
    button.dataset.whole = `Show all ${text.textContent.length.toLocaleString("en")} characters`;
    button.ariaLabel = button.dataset.whole;
    text.after(button);
    inSight.observe(text);
  }
}

function unclip(text) {
  if (!text.matches(".clipped")) return;
  text.classList.remove("clipped", "from-middle");
  text.nextElementSibling.remove();
}

function unfoldTo(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
}

function showFolded(text) {
  text.hidden = false;
  text.previousElementSibling.hidden = true;
}

function lightPath(entry) {
  const own = entry.closest("[data-memories]");
  const memories = new Set(own.dataset.memories.split(" ").filter(Boolean));
  for (const column of all(".entries")) {
    if (column.contains(own)) continue;
    const tied = all("[data-memories]", column).filter((card) =>
      card.dataset.memories.split(" ").some((memory) => memories.has(memory)),
    );
    for (const card of tied) card.classList.add("lit");
    // A turn gives rise to many memories, and opening all their folds would bury the relevant.
    if (!own.matches(".entries[aria-label^=Dialogue] *")) tied.forEach(unfoldTo);
    tied.find((card) => card.checkVisibility())?.scrollIntoView({ block: "nearest" });
  }
}

function select(stop) {
  for (const each of all(".selected, .lit")) each.classList.remove("selected", "lit");
  if (!stop) return;
  stop.classList.add("selected");
  if (stop.matches(".entry")) {
    stop.tabIndex = -1;
    lightPath(stop);
  }
  stop.focus({ preventScroll: true });
}

function goTo(stop) {
  select(stop);
  stop?.scrollIntoView({ block: "nearest" });
}

const stopsIn = (column) => all(".entry, summary", column).filter((stop) => stop.checkVisibility());
const currentColumn = () => document.activeElement.closest(".entries") ?? selected()?.closest(".entries");

function moveAcross(by) {
  const columns = all(".entries");
  const from = columns.indexOf(currentColumn());
  const column = columns.at(from < 0 ? Math.min(by, 0) : (from + by) % columns.length);
  if (!column) return;
  const stops = stopsIn(column);
  goTo(stops.find((stop) => stop.matches(".lit")) ?? stops[0]);
  if (!stops.length) column.focus();
}

function moveAlong(by) {
  if (!currentColumn()) return moveAcross(1);
  const stops = stopsIn(currentColumn());
  const next = stops[stops.indexOf(selected()) + by];
  if (next) goTo(next);
  else currentColumn().scrollBy({ top: by * 120 });
}

onKey(["l", "ArrowRight"], () => moveAcross(1));
onKey(["h", "ArrowLeft"], () => moveAcross(-1));
onKey(["j", "ArrowDown"], () => moveAlong(1));
onKey(["k", "ArrowUp"], () => moveAlong(-1));
onKey(["x"], () => selected()?.querySelector(":scope > header [name=citations]")?.click());
onKey(["Escape"], () => select(null));

function rangesOf(term, text) {
  const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
  const nodes = [];
  let whole = "";
  while (walker.nextNode()) {
    nodes.push([walker.currentNode, whole.length]);
    whole += walker.currentNode.data;
  }
  const point = (offset) => {
    const [node, start] = nodes.findLast(([, start]) => start <= offset);
    return [node, offset - start];
  };
  return [...whole.matchAll(term)].map(({ index, 0: match }) => {
    const range = new Range();
    range.setStart(...point(index));
    range.setEnd(...point(index + match.length));
    return range;
  });
}

function highlightWords(field) {
  const words = field.value.trim();
  const term = new RegExp(words.replace(/[^\p{L}\p{N}\s]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`), "giu");
  const found = [];
  for (const text of all(`${field.dataset.search} .text`)) {
    const ranges = words ? rangesOf(term, text) : [];
    if (ranges.length && words.length > 2) {
      unfoldTo(text);
      unclip(text);
      const within = ranges[0].startContainer.parentElement;
      if (within.matches(".folded")) showFolded(within);
    }
    found.push(...ranges);
  }
  const highlight = new Highlight();
  for (const range of found) highlight.add(range);
  CSS.highlights.set("search", highlight);
  field.parentElement.querySelector("output").value = words && `${found.length} found`;
  for (const column of all(".entries")) {
    const first = found.find((range) => column.contains(range.startContainer));
    first?.startContainer.parentElement.scrollIntoView({ block: "nearest" });
  }
}

document.addEventListener("input", ({ target }) => target.dataset.search && highlightWords(target));

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-unfold], [data-enlarge], [data-reveal], [data-more], [data-whole]")?.dataset ?? {};
  if ("unfold" in control) {
    const open = all(".fold").some((fold) => !fold.open);
    const clipped = all(".clipped");
    for (const fold of all(".fold")) fold.open = open || clipped.length > 0;
    clipped.forEach(unclip);
  } else if ("whole" in control) {
    unclip(target.previousElementSibling);
  } else if ("more" in control) {
    showFolded(target.nextElementSibling);
  } else if ("enlarge" in control) {
    for (const text of all(".response, dd:has(> .rubric)")) text.classList.toggle("enlarged");
  } else if ("reveal" in control) {
    const refs = [control.reveal, control.reveal.split(".")[0]];
    const entry = refs.map((ref) => document.querySelector(`[data-refs~="${ref}"]`)).find(Boolean);
    if (entry) unfoldTo(entry);
    goTo(entry);
  } else if (target.closest("#work .entry") && !target.closest("summary, .cite")) {
    select(target.closest(".entry"));
  }
});

// A system that reasons aloud puts its answer last, so a long response opens at its end.
function fitResponse() {
  const response = document.querySelector(".response");
  if (!all(".response, dd:has(> .rubric)").some((text) => text.scrollHeight > text.clientHeight + 1)) return;
  document.querySelector("[data-enlarge]").hidden = false;
  response.scrollTop = response.scrollHeight;
}

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "work") return;
  clipLongTexts(target);
  // Measuring at once would lay the page out twice, since other listeners still change it.
  requestAnimationFrame(fitResponse);
});
addEventListener("resize", fitResponse);
clipLongTexts(document);
fitResponse();

// The sheet, and its search of the whole memory or the dialogue.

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
