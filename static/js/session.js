// Signing in again, in any tab, changes the token, so the one in a page may be stale.
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";

// Other forms must stay stale, since somebody else may have signed in.
document.addEventListener("submit", ({ target }) => {
  if (target.matches("[action$='/logout/']")) target.elements.csrfmiddlewaretoken.value = csrfToken();
});
