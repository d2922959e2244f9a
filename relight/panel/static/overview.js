// The first screen: is it alive, what needs me, what died, and what is it working on?

const ACTIVE = ["waiting", "starting", "running", "unhealthy", "backoff"];
const TROUBLES = { unhealthy: "is unhealthy", backoff: "has crashed", failed: "has failed", interrupted: "was interrupted" };
const HELD_UP = { blocked: "Blocked: ", waiting: "Waiting: " };

function overviewView(page) {
  const { overview } = page;
  return [
    hero(page),
    needsCard(page),
    timelineCard(overview),
    unitsCard(page),
    unmanagedCard(overview),
    othersCard(overview),
    h("div.columns", { "data-key": "columns" }, workCard(page), eventsCard(overview)),
  ];
}

/** [the state whose look it takes, the headline, the explanation] */
function verdict({ supervisor, units, outside, life }, down) {
  const remedy = outside ? "This panel is outside the sandbox: run `sh .relight/relight boot` inside it." : "";
  if (supervisor.state === "orphan") {
    return ["orphan", "Orphan: the supervisor is gone", `The sandbox ended, or the supervisor was killed. ${remedy}`];
  }
  if (supervisor.state === "stale") {
    return ["stale", "Stale: the heartbeat is late", `The supervisor may be frozen, or the sandbox paused. ${remedy}`];
  }
  if (supervisor.state === "stopped") {
    return life.number && units.length
      ? ["stopped", "Stopped", "The supervisor was stopped. `relight up` starts everything again."]
      : ["stopped", "Nothing has run yet", "`relight up` starts what relight.toml declares."];
  }
  const names = (some) => some.slice(0, 5).map((unit) => unit.name).join(", ") + (some.length > 5 ? ", …" : "");
  const troubled = units.some((unit) => unit.kind !== "job" && unit.state in TROUBLES);
  if (down.length && troubled) {
    return ["degraded", `${plural(down.length, "service is", "services are")} down`, `Not running: ${names(down)}.`];
  }
  if (down.length) return ["starting", "Starting", `Not ready yet: ${names(down)}.`];
  if (!units.some((unit) => unit.kind === "service" && unit.wanted)) {
    return ["alive", "The supervisor is alive", "No service is wanted at the moment."];
  }
  return ["done", "All services are running", "The supervisor is alive and watching them."];
}

function hero(page) {
  const { supervisor, life, units, now, outside } = page.overview;
  const wanted = units.filter((unit) => unit.kind === "service" && unit.wanted);
  const down = wanted.filter((unit) => unit.state !== "running");
  const [state, headline, explanation] = verdict(page.overview, down);
  const resumable = ["orphan", "stale"].includes(supervisor.state) || (supervisor.state === "stopped" && down.length > 0);
  const fact = (name, value, note) => h("div", h("dt", name), h("dd", value), h("dd", note));
  const age = supervisor.heartbeat_age;
  return h(
    `section.card.hero.${look(state).tone}`,
    { "data-key": "hero" },
    h(
      "div.verdict",
      h("span.emblem", stateIcon(state)),
      h(
        "div",
        h("h1", { "aria-live": "polite" }, page.lost ? `Last seen: ${headline}` : headline),
        h("p.muted", withCode(explanation)),
        resumable && !outside && actionButton(page, "resume", "", "Resume", { primary: true }),
      ),
    ),
    h(
      "dl.facts",
      page.lost
        ? fact("Heartbeat", "unknown", "no connection")
        : fact("Heartbeat", age === null ? "none" : `${span(age)} ago`, `supervisor ${supervisor.state}`),
      fact("Life", life.number || "none", life.started ? `began ${span(now - life.started)} ago` : "not begun"),
      fact("Services", `${wanted.length - down.length} of ${wanted.length}`, "running"),
    ),
  );
}

function needsCard(page) {
  const { units, problems, work, to_review: waiting } = page.overview;
  const row = (key, mark, text, ...buttons) => h("li", { "data-key": key }, mark, h("p.grow", text), h("div.buttons", buttons));
  const go = (label, view, name) => h("a.button", { href: link(page, view, name) }, label);
  const rows = [
    ...problems.map((problem) => row(problem, stateIcon("trouble"), withCode(problem))),
    ...units
      .filter((unit) => unit.state in TROUBLES)
      .map((unit) => {
        const text = [h("strong", unit.name), ` ${TROUBLES[unit.state]}`, unit.detail && h("span.muted", ": ", withCode(unit.detail))];
        return row(`unit ${unit.name}`, stateIcon(unit.state), text, go("Read the log", "logs", unit.name));
      }),
    ...work
      .filter((item) => item.status in HELD_UP)
      .slice(0, 5)
      .map((item) => {
        const text = [h("strong", HELD_UP[item.status]), withCode(item.text)];
        return row(`item ${item.id}`, stateIcon(item.status), text, go("Open", "notebook", item.file));
      }),
  ];
  if (waiting) {
    const text = [h("strong", plural(waiting, "memory", "memories")), " to approve or reject"];
    rows.push(row("review", icon("inbox", "info"), text, go("Review", "review")));
  }
  return rows.length > 0 && card("Needs you", null, h("ul.rows.short.needs", rows));
}

function unitsCard(page) {
  const { units, life, supervisor } = page.overview;
  if (!units.length) {
    const example = h("code", "relight run web -- python3 -m http.server");
    return card("Services and jobs", null, empty("No services yet", "Start one that comes back after a restart: ", example));
  }
  const blind = !life.here && supervisor.state === "alive";
  const heading = (selector) => (name) => h(selector, { scope: "col" }, name);
  const head = h(
    "tr",
    ["Name", "State"].map(heading("th")),
    ["Uptime", "Restarts", "CPU", "Memory"].map(heading("th.number")),
    heading("th")("Ports"),
    heading("th")(h("span.unseen", "Actions")),
  );
  return card(
    "Services and jobs",
    blind && h("span.muted.small", "CPU, memory and ports can be seen only from inside the sandbox"),
    h("table.units", h("thead", head), h("tbody", units.map((unit) => unitRow(page, unit)))),
  );
}

function unitRow(page, unit) {
  const { now, supervisor, outside } = page.overview;
  const { name, usage } = unit;
  // A failed service is still tried again, so it too can be stopped.
  const active = ACTIVE.includes(unit.state) || (unit.kind === "service" && unit.wanted);
  const cell = (label, value, selector = "td.number") => h(selector, { "data-label": label }, value ?? h("span.muted", "–"));
  const cpu = page.cpu.get(name);
  const again = unit.kind === "service" ? (active ? "Restart" : "Start") : !active && (unit.since ? "Run again" : "Run");
  const controllable = supervisor.state === "alive" || (supervisor.state === "stopped" && !outside);
  return h(
    "tr",
    { "data-key": name },
    h(
      "th",
      { scope: "row" },
      h("div.line", h("strong", name), unit.kind !== "service" && h("span.tag", unit.kind)),
      h("div.command", { title: unit.command }, unit.command),
      unit.detail && unit.state !== "orphan" && h(`div.detail.${look(unit.state).tone}`, withCode(unit.detail)),
    ),
    h("td.state", badge(unit.state)),
    cell("Uptime", active && unit.pid && unit.since ? span(now - unit.since) : null),
    cell("Restarts", unit.restarts),
    cell("CPU", usage && cpu !== undefined ? `${cpu.toFixed(cpu < 10 ? 1 : 0)}%` : null),
    cell("Memory", usage ? bytes(usage.memory) : null),
    cell("Ports", usage?.ports.join(", ") || null, "td"),
    h(
      "td",
      h(
        "div.buttons",
        h("a.button", { href: link(page, "logs", name), "aria-label": `Logs of ${name}` }, "Logs"),
        controllable && again && actionButton(page, "restart", name, again),
        controllable && active && actionButton(page, "stop", name, "Stop"),
      ),
    ),
  );
}

function unmanagedCard({ unmanaged }) {
  const row = (found) =>
    h(
      "li",
      icon("alert", "warn"),
      h(
        "div.grow",
        h("pre", found.command),
        h("p.muted.small", `PID ${found.pid}, in ${found.cwd === "." ? "the project's folder" : found.cwd}. To keep it: `, h("code", `relight adopt ${found.pid} ${found.name}`)),
      ),
    );
  const note = h("span.muted.small", "Started by hand, so a restart would not bring them back");
  return unmanaged.length > 0 && card("Unmanaged processes", note, h("ul.rows", unmanaged.map(row)));
}

function othersCard({ others }) {
  const row = ({ life, supervisor, services }) => {
    const states = Object.entries(services).map(([name, unit]) => `${name} ${unit.state}`);
    return h("li", badge(supervisor.state), h("strong", `Life ${life.number}`), h("span.grow.muted", states.join(", ")));
  };
  return others.length > 0 && card("Other sandboxes on this mount", null, h("ul.rows", others.map(row)));
}

function workCard(page) {
  const { objectives, work, work_total: total } = page.overview;
  if (!total && !objectives.length) {
    const example = h("code", "relight state add");
    return card("Working on", null, empty("No open work", "What the agent records with ", example, " appears here."));
  }
  const row = (item) => h("li", h("span.grow", withCode(item.text)), badge(item.status));
  const aim = (text) => h("li", h("strong.grow", withCode(text)), h("span.tag", "objective"));
  const all = h("a.small", { href: link(page, "notebook") }, `${plural(total, "unfinished item")} in the notebook`);
  return card("Working on", all, h("ul.rows.short", { tabindex: 0, "aria-label": "Open work" }, objectives.map(aim), work.map(row)));
}

function eventsCard({ events }) {
  if (!events.length) return card("Recent events", null, empty("Nothing has happened yet", "Starts, crashes and restarts appear here."));
  const row = ({ time, kind, text }) =>
    h("li", h("span.when", moment(time)), stateIcon(kind), h("span.grow", withCode(text)));
  return card("Recent events", null, h("ul.rows.short", { tabindex: 0, "aria-label": "Events, newest first" }, events.map(row)));
}
