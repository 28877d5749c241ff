// Choosing an outcome by typing its code.

import { onKey } from "./keys.js";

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
