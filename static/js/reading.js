// Moving through a trace: selection, folds, citations, and highlighting words.

import { onKey } from "./keys.js";
import "./search.js";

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

function search(field) {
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

document.addEventListener("input", ({ target }) => target.dataset.search && search(target));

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
