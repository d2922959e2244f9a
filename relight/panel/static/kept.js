// What is kept, what a restart would take, and what each restart took and brought back.

const KEEPING = {
  off: "Keeping is off, so a restart takes installs, files outside the mount and servers started by hand. `relight keep` turns it on.",
  current: "What is kept is on the mount.",
  saving: "The latest changes are being saved.",
  restoring: "What the restart took is being put back.",
  failed: "Not all that should be kept was saved or restored.",
};

function keptLine([tone, heading, text]) {
  const shape = { good: "check", warn: "notice", bad: "cross" }[tone];
  return h("li", { "data-key": heading + text }, icon(shape, tone), h("p.grow", heading && h("strong", `${heading}: `), withCode(text)));
}

const keptLines = (lines, otherwise) => (lines.length ? h("ul.rows", lines.map(keptLine)) : h("p.muted", otherwise));

function keepingCard(page) {
  const { keep, keeping } = page.overview;
  if (keep === "off" && !keeping.length) return null;
  const aside = h("span.line", badge(keep, `keeping is ${keep}`.replace("is failed", "has failed")), h("a.small", { href: link(page, "kept") }, "All that is kept"));
  return card("Restarts", aside, keeping.map(({ title, lines }) => [h("h3.group", title), keptLines(lines)]));
}

function keptView(page, found) {
  const item = ({ kind, label, bytes: size }) =>
    h("li", h("span.kind", h("span.tag", kind)), h("span.grow", label), size > 0 && h("span.muted.small", bytes(size)));
  const restart = ({ life, started, lines }) => [
    h("h3.group", `Before life ${life}, `, moment(started)),
    keptLines(lines, "It took nothing that relight had seen."),
  ];
  const store = found.state !== "off" && ` The store holds ${bytes(found.stored_bytes)} of ${bytes(found.limit)}.`;
  return [
    card(
      "Keeping",
      badge(found.state),
      h("p", withCode(KEEPING[found.state]), store),
      found.trouble.length > 0 && keptLines(found.trouble.map((text) => ["bad", "", text])),
    ),
    card("A restart would take", null, keptLines(found.at_risk, "No install or file that relight has seen.")),
    found.servers.length > 0 && card("Started by hand", null, keptLines(found.servers)),
    found.kept.length > 0 &&
      card("Kept", null, h("ul.rows.short", { tabindex: 0, "aria-label": "Kept items" }, found.kept.map(item)), newestOf(found.kept.length, found.kept_total)),
    card("Past restarts", null, found.restarts.length ? found.restarts.map(restart) : h("p.muted", "There has been none.")),
  ];
}
