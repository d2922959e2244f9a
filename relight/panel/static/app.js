// The token, the polling, the address bar and the frame.

const VIEWS = {
  overview: ["Overview", overviewView],
  kept: ["Kept", keptView],
  logs: ["Logs", logsView],
  context: ["Context", contextView],
  notebook: ["Notebook", notebookView],
  journal: ["Journal", journalView],
  review: ["Review", reviewView],
};
const POLL_MS = { visible: 1500, aside: 4000, hidden: 15000 };
const PATIENCE_MS = { GET: 15000, POST: 120000 };
// Relative to wherever the page was served, so that a proxy may put it under any path.
const BASE = location.pathname.replace(/\/?$/, "/");

/** All that the views draw from. */
const page = {
  project: "", // none, or one that the panel does not show, means the list of all
  view: "overview",
  name: "", // the log, file or filter chosen within the view
  panel: null, // /api/projects
  overview: null,
  content: null, // the document of a view other than the overview
  newer: null, // a later one, which waits while the person reads
  error: null,
  lost: false, // the panel does not answer
  hung: false, // the project's mount does not
  heard: null, // when the panel last had news
  cpu: new Map(), // name -> percent of one core since the poll before
  busy: new Set(),
  decided: new Map(), // a memory as it was seen -> {action, undo}
};

class Refusal extends Error {
  constructor(status, message, mount) {
    super(message);
    this.status = status;
    this.mount = mount; // "slow" or "hung", if that is the cause
  }
}

/** A browser that blocks storage throws at the mere mention of it; the page then remembers nothing. */
function remembered(storage, key, value) {
  try {
    if (value !== undefined) window[storage].setItem(key, value);
    return window[storage].getItem(key);
  } catch {
    return value;
  }
}

// Not a cookie: browsers send those to every port of a host, and so to the agent's own web servers.
const keepToken = (value) => remembered("sessionStorage", `relight token ${BASE}`, value) ?? "";
let token = keepToken(new URLSearchParams(location.search).get("token") ?? undefined);
history.replaceState(null, "", location.pathname + location.hash);

async function ask(path, parameters = {}, method = "GET") {
  const response = await fetch(`${location.origin}${BASE}api/${path}?${new URLSearchParams(parameters)}`, {
    method,
    headers: { "X-Relight-Token": token.replace(/[^!-~]/g, "") },
    signal: AbortSignal.timeout(PATIENCE_MS[method]),
  });
  if (response.status === 500) throw new Refusal(500, "The panel failed on this request. Its output says why.");
  const answer = await response.json(); // A proxy's error page fails here, and so counts as a lost connection.
  if (!response.ok) throw answer.error ? new Refusal(response.status, answer.error, answer.mount) : new Error(response.statusText);
  return answer;
}

const isShown = (project) => Boolean(page.panel?.projects.some(({ name }) => name === project));

/** Returns a function that asks now, and from then on every `period()` ms. Only the latest answer counts. */
function polling(read, take, period) {
  let timer = null;
  let latestRound = 0;
  return async function poll() {
    clearTimeout(timer);
    const round = ++latestRound;
    const began = performance.now();
    const news = await read();
    if (round !== latestRound) return; // The reader has moved on meanwhile.
    take(news);
    // A project that is slow to read is asked less often, so that watching it never takes a core from the agent.
    const rest = page.lost || page.error ? 0 : Math.min(2 * (performance.now() - began), POLL_MS.hidden);
    timer = setTimeout(poll, document.hidden ? POLL_MS.hidden : Math.max(period(), rest));
    draw();
  };
}

const attempt = (path, parameters) => ask(path, parameters).catch((error) => error);

function noteFailure(error) {
  page.lost = Boolean(error) && !(error instanceof Refusal);
  page.error = error instanceof Refusal ? error : null;
  if (!page.lost) page.hung = error?.mount === "hung";
  if (!error) page.heard = Date.now() / 1000;
}

// The list is asked apart from the open project, so that a slow project delays no other's page.
const refreshList = polling(
  () => (page.panel?.projects.length === 1 && isShown(page.project) && !page.error ? page.panel : attempt("projects")),
  (answer) => {
    const wasShown = isShown(page.project);
    if (!(answer instanceof Error)) page.panel = answer;
    if (!page.project && page.panel?.projects.length === 1) page.project = page.panel.projects[0].name;
    if (!wasShown || !isShown(page.project)) noteFailure(answer instanceof Error ? answer : null);
    if (!wasShown && isShown(page.project)) refresh();
  },
  () => (isShown(page.project) ? POLL_MS.aside : POLL_MS.visible),
);

const refresh = polling(
  () => {
    const { project, view, name } = page;
    return isShown(project) ? Promise.all([attempt("overview", { project }), view !== "overview" && attempt(view, { project, name })]) : [];
  },
  ([overview, content]) => {
    if (!overview) return;
    noteFailure([content, overview].find((answer) => answer instanceof Error));
    if (!(overview instanceof Error) && overview.now !== page.overview?.now) {
      Object.assign(page, { cpu: cpuPercentages(page.overview, overview), overview });
    }
    if (content && !(content instanceof Error)) takeContent(content);
  },
  () => POLL_MS.visible,
);

function takeContent(content) {
  const isSame = JSON.stringify(content) === JSON.stringify(page.content);
  page.newer = null;
  if (page.view === "review") page.content = steadyQueue(page.content, content);
  else if (page.content && !isSame && isReading()) page.newer = content;
  else page.content = content;
}

function cpuPercentages(before, after) {
  const percentages = new Map();
  const earlier = new Map(before?.units.map((unit) => [unit.name, unit]));
  for (const { name, pid, usage } of after.units) {
    const old = earlier.get(name);
    if (usage && old?.usage && old.pid === pid && after.now > before.now) {
      const used = Math.max(usage.cpu_seconds - old.usage.cpu_seconds, 0);
      percentages.set(name, (100 * used) / (after.now - before.now));
    }
  }
  return percentages;
}

function draw() {
  const locked = page.error?.status === 401;
  byId("locked").hidden = !locked;
  byId("main").hidden = locked;
  byId("tabs").hidden = locked || !isShown(page.project);
  byId("newer").hidden = !page.newer;
  patch(byId("refused"), locked && token && "That token is not this panel's.");
  drawConnection(locked);
  drawNavigation(locked ? [] : (page.panel?.projects ?? []));
  holdingStill(() => following(drawView));
}

function drawConnection(locked) {
  const { lost, hung, heard, error, overview } = page;
  const age = overview?.age > 8 && badge("slow", `${span(overview.age)} old`);
  document.body.classList.toggle("offline", lost || hung);
  patch(byId("connection"), !locked && (lost ? badge("offline") : error?.mount === "slow" ? badge("slow") : age || h("span.roomy", badge("connected"))));
  const since = heard && (overview || lost) ? ` What you see is from ${new Date(heard * 1000).toLocaleTimeString()}.` : "";
  const cause = lost ? [h("strong", "Connection lost."), " The panel or its sandbox may be down."] : h("strong", "The project's mount does not answer.");
  patch(byId("offline"), (lost || hung) && [cause, `${since} Trying again…`]);
}

function drawNavigation(listed) {
  // The open project's own page is the fresher, and the two must never disagree.
  const fresh = page.overview && !page.error && { verdict: page.overview.verdict };
  const projects = listed.map((project) => ({ ...project, ...(project.name === page.project && fresh) }));
  const tab = ([view, [label]]) => {
    const count = view === "review" && page.overview?.to_review > 0 && h("span.count", page.overview.to_review);
    return h("a", { href: link(page, view), "aria-current": view === page.view ? "page" : null }, label, count);
  };
  patch(byId("projects"), switcher(page, projects));
  patch(byId("tabs"), Object.entries(VIEWS).map(tab));
  const open = projects.find(({ name }) => name === page.project);
  const headline = page.lost ? "Offline" : open ? open.verdict.headline : fleetHeadline(projects);
  document.title = projects.length ? `${open ? `${open.name}: ` : ""}${headline} · relight` : "relight";
}

function drawView() {
  const main = byId("main");
  const [label, view] = VIEWS[page.view];
  const title = page.view !== "overview" && h("h1.unseen", { "data-key": "title" }, label);
  const known = page.view === "overview" ? page.overview : page.content;
  const waiting = page.lost ? "Waiting for the panel…" : page.error ? "The mount is slow. Still reading…" : "Loading…";
  if (page.error && page.error.mount !== "slow" && !(page.hung && known)) {
    patch(main, title, card(label, null, empty("This cannot be shown", withCode(page.error.message))));
  } else if (page.panel && !isShown(page.project)) patch(main, projectsView(page));
  else if (known) patch(main, title, view(page, page.content));
  else patch(main, h("p.empty", { "data-key": "loading" }, waiting));
}

function navigate() {
  const address = new URLSearchParams(location.hash.slice(1));
  const only = page.panel?.projects.length === 1 ? page.panel.projects[0].name : "";
  const project = address.get("project") || only;
  const view = Object.hasOwn(VIEWS, address.get("view")) ? address.get("view") : "overview";
  if (project !== page.project) Object.assign(page, { overview: null, hung: false });
  if (!page.busy.size) patch(byId("toast")); // Elsewhere, and later, it would mislead.
  Object.assign(page, { project, view, name: address.get("name") ?? "" });
  Object.assign(page, { content: null, newer: null, error: null, decided: new Map() });
  draw();
  refresh();
  if (!isShown(project)) refreshList();
}

function showLatest() {
  Object.assign(page, { content: page.newer, newer: null });
  getSelection().removeAllRanges();
  for (const box of byId("main").querySelectorAll("[data-follow]")) box.scrollTo(box.scrollWidth, box.scrollHeight);
  draw();
}

function showTheme(chosen) {
  if (chosen) document.documentElement.dataset.theme = chosen;
  const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const button = byId("theme");
  button.value = dark ? "light" : "dark";
  button.ariaLabel = button.title = `Switch to the ${button.value} theme`;
  patch(button, icon(dark ? "sun" : "moon"));
}

byId("newer").addEventListener("click", showLatest);
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const pasted = byId("token").value.trim();
  token = keepToken(new URLSearchParams(pasted.split("#")[0].split("?")[1]).get("token") ?? pasted);
  refreshList();
  refresh();
});
byId("skip").addEventListener("click", () => byId("main").focus());
byId("theme").addEventListener("click", () => showTheme(remembered("localStorage", "relight theme", byId("theme").value)));
document.addEventListener("visibilitychange", () => document.hidden || (refreshList(), refresh()));
window.addEventListener("hashchange", navigate);
showTheme(remembered("localStorage", "relight theme"));
navigate();
