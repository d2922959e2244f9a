// The first screen: is it alive, what needs me, what died, and what is it working on?

const ACTIVE = ["waiting", "starting", "running", "unhealthy", "backoff"];
const HELD_UP = { blocked: "Blocked: ", waiting: "Waiting: " };

function overviewView(page) {
  const { overview } = page;
  return [
    hero(page),
    needsCard(page),
    agentsCard(page),
    unitsCard(page),
    timelineCard(overview),
    keepingCard(page),
    othersCard(overview),
    h("div.columns", { "data-key": "columns" }, workCard(page), eventsCard(overview)),
  ];
}

function explanation({ verdict, findings, supervisor, outside }) {
  const cause = {
    orphan: "The sandbox ended, or the supervisor was killed.",
    stale: "The supervisor may be frozen, or the sandbox paused.",
  }[supervisor.state];
  if (cause) return cause + (outside ? " This panel is outside the sandbox: run `sh .relight/relight boot` inside it." : "");
  if (supervisor.state === "stopped") return "`relight up` starts what relight.toml declares.";
  if (verdict.level === "pending") return findings[0].text;
  if (verdict.level === "warning") return "No wanted service is down, but something needs a look.";
  return verdict.level === "error" ? "Something that is wanted does not run." : "The supervisor is alive and watching.";
}

function hero(page) {
  const { verdict, findings, supervisor, life, units, now, outside, seen } = page.overview;
  const wanted = units.filter((unit) => unit.kind === "service" && unit.wanted);
  const down = wanted.filter((unit) => unit.state !== "running");
  const resumable = findings.some(({ kind }) => kind === "supervisor");
  const isOld = page.lost || page.hung;
  const fact = (name, value, note) => h("div", h("dt", name), h("dd", value), h("dd", note));
  const age = supervisor.heartbeat_age;
  return h(
    `section.card.hero.${look(verdict.level).tone}`,
    { "data-key": "hero" },
    h(
      "div.verdict",
      h("span.emblem", stateIcon(isOld ? "offline" : verdict.level)),
      h(
        "div",
        h("h1", { "aria-live": "polite" }, isOld && "Last seen: ", verdict.headline),
        h("p.muted", isOld ? "Nothing is known of it now." : withCode(explanation(page.overview))),
        resumable && !outside && actionButton(page, "resume", "", "Resume", { seen, primary: true }),
      ),
    ),
    h(
      "dl.facts",
      isOld
        ? fact("Heartbeat", "unknown", "no answer")
        : fact("Heartbeat", age === null ? "none" : `${span(age)} ago`, `supervisor ${supervisor.state}`),
      fact("Life", life.number || "none", life.started ? `began ${span(now - life.started)} ago` : "not begun"),
      fact("Services", `${wanted.length - down.length} of ${wanted.length}`, "running"),
    ),
  );
}

function needsCard(page) {
  const { findings, problems, work, to_review: waiting } = page.overview;
  const row = (key, mark, text, ...buttons) => h("li", { "data-key": key }, mark, h("p.grow", text), h("div.buttons", buttons));
  const go = (label, view, name) => h("a.button", { href: link(page, view, name) }, label);
  const rows = [
    ...findings
      .filter(({ severity, kind }) => severity !== "pending" && kind !== "supervisor")
      .map(({ severity, kind, name, text, fix }) => {
        const more = name ? go("Read the log", "logs", name) : kind === "keep" && go("Open", "kept");
        return row(`${kind} ${name || text}`, stateIcon(severity), [withCode(text), " ", h("span.muted", withCode(fix))], more);
      }),
    ...problems.map((problem) => row(problem, stateIcon("warning"), withCode(problem))),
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
  const { name, usage, seen } = unit;
  const detail = unit.detail || (unit.state === "failed" && unit.exit_code && `exited with code ${unit.exit_code}`);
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
      h("div.line", h("strong", name), unit.kind !== "service" && h("span.tag", unit.agent ? "agent" : unit.kind)),
      h("div.command", { title: unit.command }, unit.command),
      detail && !unit.agent && unit.state !== "orphan" && h(`div.detail.${look(unit.state).tone}`, withCode(detail)),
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
        controllable && again && actionButton(page, "restart", name, again, { seen }),
        controllable && unit.can_continue && actionButton(page, "continue", name, "Continue", { seen }),
        controllable && active && actionButton(page, "stop", name, "Stop", { seen }),
      ),
    ),
  );
}

function agentsCard(page) {
  const { units, now } = page.overview;
  const row = ({ name, state, agent }) => {
    const phase = state !== "running" ? state : agent.stalled ? "stalled" : agent.phase;
    const counts = [
      agent.client && plural(agent.steps, "step"),
      plural(agent.resumes, "resume"),
      agent.fresh_starts && `${plural(agent.fresh_starts, "new conversation")} where the old could not be resumed`,
    ];
    return h(
      "li",
      { "data-key": name },
      h(
        "div.grow",
        h("div.line", h("strong", name), agent.client && h("span.tag", agent.client), badge(phase, phase.replace("-", " "))),
        agent.task && h("h3", agent.task),
        agent.active_at && h("p.command", { title: agent.activity }, `${span(now - agent.active_at)} ago: ${agent.activity}`),
        agent.note && h(`p.detail.${look(phase).tone}`, withCode(agent.note)),
        h("p.muted.small", counts.filter((count) => count).join(" · ")),
      ),
      h("div.buttons", h("a.button", { href: link(page, "logs", name), "aria-label": `Steps of ${name}` }, "Steps")),
    );
  };
  const agents = units.filter((unit) => unit.agent);
  return agents.length > 0 && card("Agents", null, h("ul.rows.entries", agents.map(row)));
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
  const row = (item) => h("li", { "data-key": item.id }, h("span.grow", withCode(item.text)), badge(item.status));
  const aim = (text) => h("li", h("strong.grow", withCode(text)), h("span.tag", "objective"));
  const all = total > 0 && h("a.small", { href: link(page, "notebook") }, `${plural(total, "unfinished item")} in the notebook`);
  return card("Working on", all, h("ul.rows.short", { tabindex: 0, "aria-label": "Open work" }, objectives.map(aim), work.map(row)));
}

function eventsCard({ events }) {
  if (!events.length) return card("Recent events", null, empty("Nothing has happened yet", "Starts, crashes and restarts appear here."));
  const row = ({ time, kind, text }) =>
    h("li", { "data-key": `${time} ${text}` }, h("span.when", moment(time)), stateIcon(kind), h("span.grow", withCode(text)));
  return card("Recent events", null, h("ul.rows.short", { tabindex: 0, "aria-label": "Events, newest first" }, events.map(row)));
}
