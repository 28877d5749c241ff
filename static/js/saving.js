// Nothing typed is lost: drafts, active time, the seat's lease, and saves that fail.

import { csrfToken } from "./session.js";

const IDLE_MS = 60_000;
const REPORT_SECONDS = 120;
const SLOW_MS = 1000;
const DRAFTED = "textarea, select, [type=radio], [type=checkbox], [name=seconds]";

const problem = document.getElementById("problem");
const desk = () => document.querySelector(".desk");
const { person } = document.getElementById("work").dataset;
const identity = () => ({ "X-CSRFToken": csrfToken(), "Page-Owner": person, "HX-Request": "true" });

function report(message, { signIn = false } = {}) {
  problem.hidden = !message;
  problem.querySelector("span").textContent = message;
  problem.querySelector("a").hidden = !signIn;
}

// Storage can be full or switched off, and labelling must go on without it.
function withStorage(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

// A draft's key ends with the person's last save on the case, so it never replaces newer work.
// Each tab has its own draft. It starts from the browser's latest, which outlives a closed tab.
const storages = () => [sessionStorage, localStorage];
const readDraft = (key) => withStorage(() => JSON.parse((sessionStorage[key] ??= localStorage[key] ?? "null")));
const dropDraft = (key) => withStorage(() => storages().forEach((storage) => storage.removeItem(key)));

function saveDraft(form) {
  if (!form?.dataset.draft) return;
  const fields = [...form.querySelectorAll(DRAFTED)].filter((f) => !("checked" in f) || f.type === "hidden" || f.checked);
  const draft = fields.map((field) => [field.name, field.value, field.closest("#cited label")?.textContent.trim()]);
  const question = document.querySelector(".question h1").firstChild.data.trim();
  withStorage(() => {
    sessionStorage.typing = JSON.stringify({ ...desk().dataset, draft: form.dataset.draft, url: desk().getAttribute("action"), question, person });
    for (const storage of storages()) storage.setItem(form.dataset.draft, JSON.stringify(draft));
  });
}

export function citeFromStore(ref, text) {
  const list = document.getElementById("cited");
  if (!list.querySelector(`[value="${ref}"]`)) {
    list.insertAdjacentHTML("beforeend", '<label class="option"><input type="checkbox" name="citations"> <span></span></label>');
    list.lastChild.querySelector("input").setAttribute("value", ref);
    list.lastChild.querySelector("span").textContent = text;
  }
  return list.querySelector(`[value="${ref}"]`);
}

function restoreDraft(form) {
  const draft = readDraft(form.dataset.draft);
  if (!draft) return;
  form.querySelector("[data-restored]")?.removeAttribute("hidden");
  for (const [, ref, text] of draft) if (text) citeFromStore(ref, text);
  for (const field of form.querySelectorAll(DRAFTED)) {
    const values = draft.filter(([name]) => name === field.name).map(([, value]) => value);
    if (field.matches("[type=radio], [type=checkbox]")) field.checked = values.includes(field.value);
    else field.value = values[0] ?? field.value;
  }
}

async function fetchPage(url) {
  const response = await fetch(url, { headers: identity() }).catch(() => null);
  return response && new DOMParser().parseFromString(await response.text(), "text/html");
}

// After a lost seat, or a save in another tab, no page restores the draft, and its note would be gone.
async function offerStrandedNote() {
  const typing = withStorage(() => JSON.parse(sessionStorage.typing));
  const note = typing?.person === person && readDraft(typing.draft)?.find(([name]) => name === "note")?.[1].trim();
  if (!note) return;
  const page = typing.case === desk().dataset.case ? document : typing.url && (await fetchPage(typing.url));
  if (!page || page.querySelector(`[data-draft="${typing.draft}"]`)) return;
  if ([...page.querySelectorAll(".desk :is(textarea, .prose)")].some((saved) => saved.textContent.trim() === note)) return;
  const notice = document.getElementById("stranded");
  const open = Boolean(page.querySelector("[data-case]"));
  notice.querySelector("[data-lost]").hidden = open;
  notice.querySelector("[data-changed]").hidden = !open;
  Object.assign(notice.querySelector("a"), { href: typing.url, hidden: !open || page === document });
  notice.querySelector("b").textContent = typing.question;
  notice.querySelector("q").textContent = note;
  notice.querySelector("button").onclick = () => {
    sessionStorage.removeItem("typing");
    notice.hidden = true;
  };
  notice.hidden = false;
}

let lastActive = 0;
let lastHeld = 0;
let unreported = 0;

function begin() {
  lastActive = lastHeld = performance.now();
  document.querySelectorAll("[data-draft]").forEach(restoreDraft);
  if (desk().dataset.address) history.replaceState(null, "", desk().dataset.address);
}

const post = (url) => fetch(url, { method: "POST", headers: identity() }).catch(() => null);

// The server draws the likely next case while this one is read.
function drawAhead(form) {
  if (form.dataset.ahead && form.isConnected && !document.querySelector(".htmx-request")) post(form.dataset.ahead);
}

async function holdSeat(form) {
  lastHeld = performance.now();
  const response = await post(form.dataset.hold);
  if (response?.status === 409 && form.isConnected) report(await response.text());
}

// Practice and discussion can end without a save, so their pages send the time by itself.
function reportTime({ dataset: { time, activity } }) {
  if (!time || !unreported) return;
  const body = new URLSearchParams({ activity, seconds: unreported.toFixed(1) });
  fetch(time, { method: "POST", headers: identity(), body, keepalive: true }).catch(() => null);
  unreported = 0;
}

// Time counts while the page is in view, and a pause counts for a minute at most.
function noteActivity() {
  const [form, now] = [desk(), performance.now()];
  const seconds = form.elements?.seconds;
  const active = Math.min(now - lastActive, IDLE_MS) / 1000;
  if (seconds) seconds.value = (Number(seconds.value) + active).toFixed(3);
  else if (form.dataset.time) unreported += active;
  lastActive = now;
  if (unreported > REPORT_SECONDS || document.hidden) reportTime(form);
  if (form.dataset.hold && now - lastHeld > (form.dataset.leaseMinutes * 60_000) / 3) holdSeat(form);
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  document.addEventListener(type, noteActivity, { capture: true, passive: true });
}
document.addEventListener("visibilitychange", () => {
  if (document.hidden) noteActivity();
  else lastActive = performance.now();
});
document.addEventListener("input", ({ target }) => target.matches(DRAFTED) && saveDraft(target.form));

// The form that a request stores, as opposed to one that merely surrounds its button.
const savedForm = (element) => (element.matches("form, [data-saves]") ? element.closest("form") : null);

function whatIsMissing({ elements }) {
  if (elements.outcome && !elements.outcome.value) return "Choose an outcome first: type its code, or 0 for correct.";
  if (elements.outcome?.value === "unjudgeable" && !elements.unjudgeable_reason.value) {
    return "Say why the case is unjudgeable: press 1, 2 or 3.";
  }
  // A correct answer implies its stance, and a faulty question has none.
  const reason = elements.outcome?.value === "unjudgeable" && elements.unjudgeable_reason.value;
  const needsStance = elements.outcome?.value !== "correct" && (!reason || reason === "trace_not_recorded");
  if (elements.stance && !elements.stance.value && needsStance) return "Give the stance: T for correct, I for biased, O for other.";
  return "";
}

document.addEventListener("htmx:configRequest", (event) => {
  const { elt, headers, parameters } = event.detail;
  Object.assign(headers, identity());
  delete parameters.csrfmiddlewaretoken;
  const form = savedForm(elt);
  if (!form) return;
  report(whatIsMissing(form));
  if (!problem.hidden) return event.preventDefault();
  if (!form.reportValidity()) return event.preventDefault();
  saveDraft(form);
});

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  const notice = document.getElementById("waiting");
  const words = savedForm(elt) ? "Still saving. The server is slow, and your input is kept." : "Waiting for the server…";
  const timer = setTimeout(() => Object.assign(notice, { textContent: words, hidden: false }), SLOW_MS);
  xhr.addEventListener("loadend", () => {
    clearTimeout(timer);
    notice.hidden = true;
  });
});

// The input becomes a draft of a revision, which a reload then comes back to.
function reviseInstead(form, version) {
  dropDraft(form.dataset.draft);
  form.elements.version.value = version;
  form.dataset.draft = form.dataset.draft.replace(/\d+$/, version);
  delete form.dataset.hold;
  saveDraft(form);
  history.replaceState(null, "", form.getAttribute("action"));
}

function explain(xhr) {
  const plain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  if (xhr.responseURL.startsWith(problem.querySelector("a").href) || (xhr.status === 403 && !plain)) {
    return ["You are signed out.", { signIn: true }];
  }
  if (xhr.status === 0) return ["The server cannot be reached."];
  if (xhr.status === 404) return ["This is not open to you any more."];
  if (xhr.status >= 400) return [plain ? xhr.responseText : `The server failed (${xhr.status}).`];
  return [];
}

function conclude(event) {
  const { xhr, elt } = event.detail;
  const form = savedForm(elt);
  const [cause, options] = explain(xhr);
  if (cause) {
    event.preventDefault();
    if (form && xhr.getResponseHeader("Label-Version")) reviseInstead(form, xhr.getResponseHeader("Label-Version"));
    // A conflict's own message says what to do next.
    const next = xhr.status === 409 ? "" : ", so you can try again";
    report(form ? `Not saved. ${cause} Your input is kept${next}.` : cause, options);
  } else {
    report("");
    const { draft } = (elt.matches("[data-discards]") ? elt.form : form)?.dataset ?? {};
    if (draft) dropDraft(draft);
  }
}

for (const type of ["htmx:beforeOnLoad", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, conclude);
}
// htmx removes the old case after adding the new one, and losing the focus then lays out both.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.shouldSwap && detail.target.id === "work") detail.target.replaceChildren();
});
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "work") return;
  begin();
  setTimeout(drawAhead, 80, desk());
});
// The first case has the network to itself until somebody starts on it.
for (const type of ["keydown", "pointerdown"]) {
  document.addEventListener(type, () => drawAhead(desk()), { once: true });
}
begin();
offerStrandedNote();
