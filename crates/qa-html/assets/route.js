// The route: the page's state is all in its address, such as `#tests?only=failed&q=cart`, so any view can be
// linked to.

const route = {};
const ROUTE_PARTS = ["q", "only", "sort", "test"];
const routeChanged = new EventTarget();

function readRoute() {
  const [view, ...query] = location.hash.slice(1).split("?");
  const parts = new URLSearchParams(query.join("?"));
  route.view = view;
  for (const name of ROUTE_PARTS) route[name] = parts.get(name) ?? "";
  routeChanged.dispatchEvent(new Event("change"));
}

function address({ view, ...parts }) {
  const query = new URLSearchParams(Object.entries(parts).filter(([, value]) => value)).toString();
  return `#${view}${query && "?"}${query}`;
}

/** Changes the route. Only a `step` gets an entry of its own in the browser's history. */
function go(changes, { step = false } = {}) {
  Object.assign(route, changes);
  routeChanged.dispatchEvent(new Event("change"));
  try {
    history[step ? "pushState" : "replaceState"](null, "", address(route));
  } catch {
    // Safari refuses more than 100 changes in 10 seconds, which a held key reaches. The view is right anyway.
  }
}

const linkTo = (test) => address({ view: "tests", test: test.link });
