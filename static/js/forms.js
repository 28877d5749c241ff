import "./session.js";

// The server acts once on a double click, but only the first answer can show a new link or token.
const DOUBLE_CLICK_MS = 1000;
let sentAt = -Infinity;

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - sentAt < DOUBLE_CLICK_MS) event.preventDefault();
  else sentAt = event.timeStamp;
});
