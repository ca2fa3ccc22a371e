// A phone kills a tab whose net needs too much memory, and then reloads it. This keeps that from repeating.
const KEY = `netconv.tab-in-use:${location.pathname}`;

/** Returns whether this tab's last page died while it was on show. Call it once, when the page starts. */
export function watchForCrash(): boolean {
  try {
    const hasCrashed = sessionStorage.getItem(KEY) === "true";
    // Phones also drop hidden tabs without notice, which is no crash.
    const note = () => sessionStorage.setItem(KEY, String(!document.hidden));
    note();
    document.addEventListener("visibilitychange", note);
    addEventListener("pagehide", () => sessionStorage.removeItem(KEY));
    return hasCrashed;
  } catch {
    return false; // Without storage, each page starts with the default settings anyway.
  }
}
