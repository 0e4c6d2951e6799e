// Inside Airflow the site is a frame. It keeps its address in the outer page's, and takes its theme.

const DARK_SYSTEM = matchMedia("(prefers-color-scheme: dark)");

// Null if the site stands alone, or in a frame of another origin.
const host = window.frameElement?.ownerDocument.defaultView ?? null;

// A reload of the outer page loads the frame afresh, without its address.
export function restoreAddress() {
  if (host?.location.hash && !location.hash) {
    history.replaceState(null, "", host.location.hash);
  }
}

export function shareAddress() {
  // With its path, since Airflow's page has a <base> to which a hash alone would lead.
  host?.history.replaceState(host.history.state, "", host.location.pathname + location.hash);
}

export function followTheme(redraw) {
  function change() {
    if (applyTheme()) {
      redraw();
    }
  }
  applyTheme();
  DARK_SYSTEM.addEventListener("change", change);
  if (host) {
    const observer = new MutationObserver(change);
    observer.observe(host.document.documentElement, { attributeFilter: ["class"] });
  }
}

// Returns whether it changed.
function applyTheme() {
  const own = document.documentElement.classList;
  const wasDark = own.contains("dark");
  return own.toggle("dark", isDark()) !== wasDark;
}

function isDark() {
  const outer = host?.document.documentElement.classList;
  if (outer?.contains("dark") || outer?.contains("light")) {
    return outer.contains("dark");
  }
  return DARK_SYSTEM.matches;
}
