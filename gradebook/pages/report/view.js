// What the reader has chosen. It is kept in the address, so that Back, Forward, reloading and bookmarks work.

/** `show` is a key of `filters`. `sort` is a column's key, after `-` for falling order. `student` is an open one's id. */
const FIRST_VIEW = { show: "", search: "", sort: "name", rows: "", student: "" };
let view = FIRST_VIEW;

function address() {
  const chosen = Object.entries(view).filter(([key, value]) => value !== FIRST_VIEW[key]);
  return location.href.split("#")[0] + (chosen.length > 0 ? `#${new URLSearchParams(chosen)}` : "");
}

function draw(newView) {
  view = newView;
  updateTable();
  updateStudent();
}

function followAddress() {
  draw({ ...FIRST_VIEW, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
}

/** A step that Back undoes. */
function goTo(changes) {
  history.pushState({ hasWayBack: true }, "");
  amend(changes);
}

/** A change too small for a step of its own, such as a letter typed. */
function amend(changes) {
  draw({ ...view, ...changes });
  history.replaceState(history.state, "", address());
}

addEventListener("popstate", followAddress);

