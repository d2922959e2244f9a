// The sandbox's lives, the downtime between them, and the compactions within them.

function timelineCard(overview) {
  const { lives, now, supervisor } = overview;
  if (!lives.length) return null;
  const alive = supervisor.state === "alive";
  const total = Math.max(now - lives[0].started, 1);
  const share = (seconds) => ({ share: Math.max((100 * seconds) / total, 1).toFixed(2) });
  const gap = (seconds, words) =>
    h(
      "li.gap.bad",
      { vars: share(seconds) },
      h("div.track", icon("broken")),
      h("p", `${words} ${span(seconds)}`),
    );
  const pieces = lives.map((life) => {
    const current = alive && life.number === overview.life.number;
    const length = Math.max((current ? now : life.ended) - life.started, 0);
    const marks = life.compactions.map((time) =>
      h("span.diamond", {
        role: "img",
        title: `Compaction at ${clock(time)}`,
        vars: { at: Math.min((time - life.started) / (length || 1), 1).toFixed(3) },
      }),
    );
    return [
      life.downtime !== null && gap(life.downtime, "down"),
      h(
        `li.life.${current ? "good" : "idle"}`,
        { vars: share(length) },
        h("div.track", h("strong", `Life ${life.number}`), span(length), marks),
        h("p.muted", current && "since ", moment(life.started)),
      ),
    ];
  });
  const silent = ["orphan", "stale"].includes(supervisor.state) && gap(now - lives.at(-1).ended, "silent");
  const legend = h("span.line.legend", h("span.diamond"), "compaction", h("span.hatch"), "downtime");
  const strip = h("ol.timeline", { tabindex: 0, "aria-label": "Lives, oldest first", "data-follow": "" }, pieces, silent);
  return card("Lives", legend, strip, restartEvidence(lives));
}

function restartEvidence(lives) {
  const restarts = lives.filter((life) => life.evidence.length && life.number > 1).reverse();
  if (!restarts.length) return null;
  const row = (life) => h("li", h("strong", `Life ${life.number}`), ", ", moment(life.started), `: ${life.evidence.join("; ")}`);
  return h("details", h("summary", "How each restart was detected"), h("ul", restarts.map(row)));
}
