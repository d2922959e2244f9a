// The memories that wait for a person. A row keeps its place and its words for as long as the tab is open.

const HOLDS = { pin: "pinned: it never fades", commitment: "commitment: it never fades" };

/** The rows that were read, and after them the new ones. One that has changed counts as new. */
function steadyQueue(before, after) {
  if (before?.name !== after.name) return after;
  const among = ({ candidates }, key, row) => candidates.some((other) => other[key] === row[key]);
  const gone = (row) => !among(after, "seen", row) && (among(after, "id", row) ? "Changed: see below" : "Decided elsewhere");
  const added = after.candidates.filter((row) => !among(before, "seen", row));
  const candidates = [...before.candidates.map((row) => ({ ...row, gone: gone(row) })), ...added];
  const names = [...new Set([...before.names, ...after.names])];
  return { ...after, names, candidates, total: after.total - after.candidates.length + candidates.length };
}

/** The button that was pressed becomes a word, and the other one Undo. */
function decision(page, { id, text, seen, quarantined, gone }) {
  const offer = (action, label, primary) => actionButton(page, action, id, label, { about: text, seen, primary });
  const { action } = page.decided.get(seen) ?? {};
  if (action === "approve") return [offer("undo", "Undo"), badge("done", "Approved")];
  if (action === "reject") return [badge("stopped", "Rejected"), offer("undo", "Undo")];
  if (gone && !page.busy.has(`${page.project} ${id}`)) return h("span.muted.small.both", gone);
  return [offer("reject", "Reject"), offer("approve", "Approve", !quarantined)];
}

function reviewView(page, queue) {
  const row = (memory) => {
    const { text, kind, source, shelf, hold, quarantined, disputed, conversations, contradicts, evidence } = memory;
    return h(
      "li",
      { "data-key": memory.seen },
      h(
        "div.grow",
        h(
          "div.line.small.muted",
          h("span.tag", kind),
          `from the ${source}`,
          conversations > 1 && `, seen in ${conversations} conversations`,
          hold && h("span.badge.info", HOLDS[hold] ?? hold),
          shelf !== "standing" && h("span.badge.info", shelf),
          quarantined && badge("quarantined"),
          disputed && badge("disputed"),
        ),
        h("h3", withCode(text)),
        quarantined && h("p.detail.bad", "This came from a tool or the web. Approve it only if you know it to be true."),
        contradicts.map((fact) => h("p.detail.warn", `Contradicts: ${fact.text}`)),
        disputed && h("p.muted.small", "Both were approved. Approve keeps this one; Reject keeps the other."),
        evidence.slice(0, 3).map(({ quote }) => quote && quote !== text && h("blockquote.small", quote)),
      ),
      h("div.buttons.decision", decision(page, memory)),
    );
  };
  return card(
    "Memories to review",
    choices(page, queue, { all: "All" }),
    queue.candidates.length
      ? [h("p.muted", "A memory reaches the agent's context only after you approve it."), h("ul.rows.entries", queue.candidates.map(row))]
      : empty("Nothing to review", "What the agent asks to keep with ", h("code", "relight remember"), " waits here for you."),
    newestOf(queue.candidates.length, queue.total),
  );
}
