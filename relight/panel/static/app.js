// The token, the polling, the address bar and the buttons.

const VIEWS = {
  overview: ["Overview", overviewView],
  logs: ["Logs", logsView],
  context: ["Context", contextView],
  notebook: ["Notebook", notebookView],
  journal: ["Journal", journalView],
  review: ["Review", reviewView],
};
const POLL_MS = { visible: 1500, hidden: 15000 };
const PATIENCE_MS = { GET: 8000, POST: 120000 };
// Relative to wherever the page was served, so that a proxy may put it under any path.
const BASE = location.pathname.replace(/\/?$/, "/");

/** All that the views draw from. */
const page = {
  project: "",
  view: "overview",
  name: "", // the log, file or filter chosen within the view
  panel: null, // /api/projects
  overview: null,
  content: null, // the document of a view other than the overview
  error: null,
  lost: false,
  heard: null, // when the panel last answered
  cpu: new Map(), // name -> percent of one core since the poll before
  busy: new Set(),
};

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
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
  if (!response.ok) throw answer.error ? new Refusal(response.status, answer.error) : new Error(response.statusText);
  return answer;
}

let timer = null;
let latestRound = 0;

async function refresh() {
  clearTimeout(timer);
  const round = ++latestRound;
  const began = performance.now();
  const news = { error: null, lost: false };
  try {
    news.panel = await ask("projects");
    const { projects } = news.panel;
    const project = (news.project = (projects.find(({ name }) => name === page.project) ?? projects[0]).name);
    news.overview = await ask("overview", { project });
    if (page.view !== "overview") news.content = await ask(page.view, { project, name: page.name });
  } catch (error) {
    if (error instanceof Refusal) news.error = error;
    else news.lost = true;
  }
  if (round !== latestRound) return; // The reader has moved on meanwhile.
  if (news.overview) news.cpu = cpuPercentages(page.overview, news.overview);
  Object.assign(page, news, news.lost ? {} : { heard: Date.now() / 1000 });
  // A project that is slow to read is asked less often, so that watching it never takes a core from the agent.
  const rest = Math.min(4 * (performance.now() - began), POLL_MS.hidden);
  timer = setTimeout(refresh, Math.max(POLL_MS[document.visibilityState], news.lost ? 0 : rest));
  draw();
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

const projectState = ({ supervisor, healthy }) => (supervisor === "alive" && !healthy ? "degraded" : supervisor);

function draw() {
  const locked = page.error?.status === 401;
  byId("locked").hidden = !locked;
  byId("main").hidden = byId("tabs").hidden = locked;
  patch(byId("refused"), locked && token && "That token is not this panel's.");
  document.body.classList.toggle("offline", page.lost);
  patch(byId("connection"), !locked && badge(page.lost ? "offline" : "connected"));
  const since = page.heard ? ` What you see is from ${new Date(page.heard * 1000).toLocaleTimeString()}.` : "";
  patch(byId("offline"), page.lost && [h("strong", "Connection lost."), ` The panel or its sandbox may be down.${since} Trying again…`]);
  drawNavigation(locked ? [] : (page.panel?.projects ?? []));
  drawView();
}

function drawNavigation(projects) {
  const current = (yes) => (yes ? "page" : null);
  const projectLink = (project) => {
    const state = projectState(project);
    const attributes = { href: link(page, page.view, "", project.name), "aria-current": current(project.name === page.project) };
    return h("a", attributes, stateIcon(state), project.name, h(state === "alive" ? "span.unseen" : "span.tag", ` ${state}`));
  };
  const tab = ([view, [label]]) => {
    const count = view === "review" && page.overview?.to_review > 0 && h("span.count", page.overview.to_review);
    return h("a", { href: link(page, view), "aria-current": current(view === page.view) }, label, count);
  };
  patch(byId("projects"), projects.map(projectLink));
  patch(byId("tabs"), Object.entries(VIEWS).map(tab));
  const shown = projects.find(({ name }) => name === page.project);
  document.title = shown ? `${shown.name}: ${page.lost ? "offline" : projectState(shown)} · relight` : "relight";
}

function drawView() {
  const main = byId("main");
  const atEnd = (box) =>
    box.scrollHeight - box.scrollTop - box.clientHeight < 8 && box.scrollWidth - box.scrollLeft - box.clientWidth < 8;
  // A log or timeline follows its newest end, until the reader scrolls away from it.
  const scrolledAway = [...main.querySelectorAll("[data-follow]")].filter((box) => !atEnd(box));
  const [label, view] = VIEWS[page.view];
  const title = page.view !== "overview" && h("h1.unseen", { "data-key": "title" }, label);
  if (page.error) patch(main, title, card(label, null, empty("This cannot be shown", withCode(page.error.message))));
  else if (page.view === "overview" ? page.overview : page.content) patch(main, title, view(page, page.content));
  else patch(main, h("p.empty", { "data-key": "loading" }, page.lost ? "Waiting for the panel…" : "Loading…"));
  for (const box of main.querySelectorAll("[data-follow]")) {
    if (!scrolledAway.includes(box)) box.scrollTo(box.scrollWidth, box.scrollHeight);
  }
}

function navigate() {
  const address = new URLSearchParams(location.hash.slice(1));
  const project = address.get("project") ?? page.project;
  const view = Object.hasOwn(VIEWS, address.get("view")) ? address.get("view") : "overview";
  const moved = project !== page.project || view !== page.view;
  if (project !== page.project) page.overview = null;
  Object.assign(page, { project, view, name: address.get("name") ?? "" });
  if (moved) {
    Object.assign(page, { content: null, error: null });
    draw();
  }
  refresh();
}

/** [title, consequence] for an action that deserves a second look. */
function question(action, name) {
  const { units, life, supervisor } = page.overview;
  if (action === "stop") return [`Stop ${name}?`, "It stays stopped, even after a restart."];
  if (["resume", "restart"].includes(action) && !life.here && supervisor.state !== "alive") {
    const place = `This panel runs on ${page.panel.machine}, and that is where the processes will start.`;
    return ["Start on this machine?", `${place} If the agent's sandbox is elsewhere, run relight boot there instead.`];
  }
  if (action === "restart" && units.find((unit) => unit.name === name)?.kind === "job") {
    return [`Run the job ${name}?`, "It starts from the beginning, so work that it has already done may be repeated."];
  }
  return null;
}

function confirmed([title, consequence], label) {
  const dialog = byId("confirm");
  patch(byId("confirm-title"), title);
  patch(byId("confirm-text"), consequence);
  patch(byId("confirm-yes"), label);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

let toastTimer = null;

function toast(state, message) {
  clearTimeout(toastTimer);
  const dismiss = state === "failed" && h("button", "Dismiss");
  patch(byId("toast"), h(`div.${look(state).tone}`, stateIcon(state), h("p", withCode(message)), dismiss));
  if (state === "done") toastTimer = setTimeout(() => patch(byId("toast")), 6000);
}

async function act(button) {
  const { action, name } = button.dataset;
  const { project } = page;
  const doubt = question(action, name);
  if (doubt && !(await confirmed(doubt, button.textContent))) return;
  page.busy.add(`${project} ${name}`);
  toast("waiting", `${button.ariaLabel}…`);
  draw();
  try {
    toast("done", (await ask(`actions/${action}`, { project, name }, "POST")).message || "Done.");
  } catch (error) {
    toast("failed", error instanceof Refusal ? error.message : "The panel did not answer, so this may or may not have happened.");
  }
  page.busy.delete(`${project} ${name}`);
  await refresh();
}

function showTheme(chosen) {
  if (chosen) document.documentElement.dataset.theme = chosen;
  const dark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const button = byId("theme");
  button.value = dark ? "light" : "dark";
  button.ariaLabel = button.title = `Switch to the ${button.value} theme`;
  patch(button, icon(dark ? "sun" : "moon"));
}

byId("main").addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-action]");
  if (button?.ariaDisabled === "false") act(button);
});
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const pasted = byId("token").value.trim();
  token = keepToken(new URLSearchParams(pasted.split("#")[0].split("?")[1]).get("token") ?? pasted);
  refresh();
});
byId("toast").addEventListener("click", ({ target }) => target.closest("button") && patch(byId("toast")));
byId("skip").addEventListener("click", () => byId("main").focus());
byId("theme").addEventListener("click", () => showTheme(remembered("localStorage", "relight theme", byId("theme").value)));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
window.addEventListener("hashchange", navigate);
showTheme(remembered("localStorage", "relight theme"));
navigate();
