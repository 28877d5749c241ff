// The next poll that succeeds replaces the card, and the notice with it.
for (const failure of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(failure, () => {
    document.querySelector(".run-live")?.remove();
    document.querySelector(".run-silent")?.removeAttribute("hidden");
  });
}
