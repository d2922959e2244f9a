// All projects, the worst first; and the switcher in the header.

const LEVELS = ["error", "warning", "pending", "well", "idle"];

const gravity = ({ verdict }) => LEVELS.indexOf(verdict.level);
const asks = ({ blocked = 0, to_review: waiting = 0 }) => blocked + waiting;
const worstFirst = (projects) => projects.toSorted((a, b) => gravity(a) - gravity(b) || Math.sign(asks(b)) - Math.sign(asks(a)));

function fleetHeadline(projects) {
  const troubled = projects.filter(({ verdict }) => ["error", "warning"].includes(verdict.level)).length;
  if (troubled) return `${troubled} of ${plural(projects.length, "project")} ${troubled === 1 ? "needs" : "need"} you`;
  const pending = projects.filter(({ verdict }) => verdict.level === "pending").length;
  if (pending) return `${pending} of ${plural(projects.length, "project")} ${pending === 1 ? "is" : "are"} pending`;
  return `No trouble in ${plural(projects.length, "project")}`;
}

function projectsView(page) {
  const { projects } = page.panel;
  const listed = [...byId("main").querySelectorAll(".projects:hover > li")].map((row) => row.dataset.key);
  const place = ({ name }) => listed.indexOf(name);
  const ordered = listed.length ? projects.toSorted((a, b) => place(a) - place(b)) : worstFirst(projects);
  const row = ({ name, verdict, services, agents, life, blocked, to_review: waiting }) => {
    const facts = [
      services?.[1] && `${services[0]} of ${plural(services[1], "service")} running`,
      agents && `${plural(agents, "agent")} running`,
      life && `life ${life}`,
    ];
    const waits = [blocked && plural(blocked, "blocked item"), waiting && `${plural(waiting, "memory", "memories")} to review`];
    return h(
      "li",
      { "data-key": name },
      h(
        `a.${look(verdict.level).tone}`,
        { href: link(page, "overview", "", name) },
        h("span.emblem", stateIcon(verdict.level)),
        h(
          "div.grow",
          h("div.line", h("strong", name), waits.filter(Boolean).map((text) => h("span.badge.info", text))),
          h("p.detail", verdict.headline),
          h("p.muted.small", facts.filter(Boolean).join(" · ") || "\u00a0"),
        ),
      ),
    );
  };
  const unknown = page.project && h("p.card.notice.bad", { role: "alert" }, `This panel shows no project called “${page.project}”.`);
  return [
    unknown,
    h("h1.title", { "data-key": "title" }, page.lost && "Last seen: ", fleetHeadline(projects)),
    h("ul.card.rows.projects", { "data-key": "projects", "aria-label": "Projects, the worst first" }, ordered.map(row)),
  ];
}

/** In a fixed order and of a fixed width, so that none slips from under the pointer. */
function switcher(page, projects) {
  const entry = (name, level, words, label) =>
    h(
      name ? "a.one" : "a",
      { href: name ? link(page, page.view, "", name) : "#", title: words, "aria-current": name === page.project ? "page" : null },
      stateIcon(page.lost ? "offline" : level),
      h("span", label),
      h("span.unseen", `: ${words}`),
    );
  return [
    projects.length > 1 && entry("", worstFirst(projects)[0].verdict.level, fleetHeadline(projects), "All"),
    projects.map(({ name, verdict }) => entry(name, verdict.level, verdict.headline, name)),
  ];
}
