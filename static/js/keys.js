// Single-key shortcuts. An element takes one with data-key; a module, with onKey.

const handlers = new Map();
const TYPING = "textarea, input:not([type=radio], [type=checkbox])";
// Space opens a fold, so Enter is free to save there.
const PRESSABLE = "a, button, summary:not(.desk *)";

export function onKey(keys, handler) {
  for (const key of keys) handlers.set(key, handler);
}

function activate(control) {
  if (control.matches(TYPING)) {
    control.focus();
    control.setSelectionRange(control.value.length, control.value.length);
  } else if (control.matches("select")) {
    control.selectedIndex = (control.selectedIndex + 1) % control.length;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  } else {
    control.click();
  }
}

function whileTyping(event) {
  const field = event.target;
  if (field.form && document.querySelector(".htmx-request")) {
    // What is typed during a save would be gone with the page.
    event.preventDefault();
  } else if (event.key === "Enter" && field.type === "search") {
    if (field.dataset.search) event.preventDefault();
  } else if (event.key === "Escape") {
    event.preventDefault();
    (field.closest("dialog")?.querySelector("[role=region]") ?? document.body).focus();
    field.blur();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    field.form?.querySelector("[data-key=Enter], :scope > [data-saves]")?.click();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (event.target.matches(TYPING)) return whileTyping(event);
  if (event.altKey || ((event.ctrlKey || event.metaKey) && event.key !== "Enter")) return;
  if (event.key === "Enter" && event.target.matches(PRESSABLE)) return;

  const letter = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const shifted = event.shiftKey && document.querySelector(`[data-key="Shift+${CSS.escape(letter)}"]`);
  const key = shifted ? shifted.dataset.key : letter;
  const dialog = document.querySelector("dialog[open]");
  const control = (dialog ?? document).querySelector(`[data-key="${CSS.escape(key)}"]`);
  const handler = dialog ? undefined : handlers.get(key);
  if (dialog && !control && key === dialog.dataset.openedBy) return dialog.close();
  if (!control && !handler) return;
  event.preventDefault();
  // Keys pressed while a save is under way were meant for a case that is not on show yet.
  if (document.querySelector(".htmx-request")) return;
  if (handler) handler(key);
  else if (!event.repeat) activate(control);
});

export function openDialog(dialog, opener) {
  dialog.dataset.openedBy = opener.dataset.key ?? "";
  dialog.showModal();
  dialog.querySelector("[role=region]")?.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  // After a click with the mouse, Enter should save and not press the same thing again.
  if (event.detail) event.target.closest(".desk :is(button, summary)")?.blur();
  event.target.closest("#problem a")?.blur();
  const opener = event.target.closest("[data-opens]");
  if (opener) openDialog(document.getElementById(opener.dataset.opens), opener);
});

// Choosing an outcome by typing its code.

const awaiting = () => document.querySelector(".choices.awaiting");
const outcome = (code) => document.querySelector(`[name=outcome][value="${code}"]`);

function choose(radio) {
  radio.click();
  radio.focus();
}

function awaitDigit(stage) {
  awaiting()?.classList.remove("awaiting");
  document.querySelector(`[data-stage="${stage}"]`)?.classList.add("awaiting");
}

onKey(["0", "1", "2", "3", "4"], (digit) => {
  if (!outcome("correct")) return;
  const second = awaiting()?.querySelectorAll("input")[digit - 1];
  if (second) return choose(second);
  if (digit === "0") return choose(outcome("correct"));
  // Half a code must not leave the earlier choice to be saved by a hasty Enter.
  const chosen = document.querySelector("[name=outcome]:checked");
  if (chosen) {
    chosen.checked = false;
    chosen.dispatchEvent(new Event("input", { bubbles: true }));
  }
  awaitDigit(digit);
});

onKey(["u"], () => {
  if (!outcome("unjudgeable")) return;
  choose(outcome("unjudgeable"));
  awaitDigit("u");
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".choice input")) awaitDigit(target.value === "unjudgeable" ? "u" : null);
});

// A stray digit would otherwise keep every code typed after it out of step.
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" || (key === "Enter" && awaiting()?.dataset.stage !== "u")) awaitDigit(null);
});
