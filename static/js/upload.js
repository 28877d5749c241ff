// A large file takes a while to send, and a second click would start it again.
const form = document.getElementById("upload");

function show(sending) {
  form.querySelector("button").disabled = sending;
  document.getElementById("sending").textContent = sending ? "Sending. Keep this page open." : "";
}

form.addEventListener("submit", () => show(true));
form.addEventListener("change", () => show(false));
window.addEventListener("pageshow", () => show(false));
