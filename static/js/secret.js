const secret = document.getElementById("secret");
const button = document.getElementById("copy");

secret.addEventListener("focus", () => secret.select());
button.addEventListener("click", async () => {
  secret.select();
  try {
    await navigator.clipboard.writeText(secret.value);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page served over plain HTTP.
    button.textContent = "Press Ctrl+C or ⌘C";
  }
});
