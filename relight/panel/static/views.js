// The tabs beside the overview. Each takes the page and the document that views.py made for it.

const BUDGET_PARTS = {
  frame: "Restart and services",
  active: "Active work",
  digest: "Notes and memory",
  stubs: "Pointers to the rest",
  recent: "Recent history",
};

function choices(page, { names, name }, { label = (text) => text, all = null } = {}) {
  const choice = (value, text) =>
    h("a", { href: link(page, page.view, value), "aria-current": value === name ? "true" : null, title: value }, text);
  const options = [all && choice("", all), names.map((value) => choice(value, label(value)))];
  return (names.length > 1 || Boolean(all && name)) && h("nav.choices", { "aria-label": "Show" }, options);
}

const newestOf = (shown, total) => total > shown && h("p.muted.text", `${shown} of ${total} are shown.`);

function logsView(page, log) {
  if (!log.name) return card("Logs", null, empty("No logs yet", "The output of every service, step and job appears here."));
  const attributes = { role: "log", "aria-live": "off", tabindex: 0, "aria-label": `Log of ${log.name}`, "data-key": log.name, "data-follow": "" };
  const body = log.lines.length
    ? h("pre.text.log", attributes, log.lines.join("\n"))
    : empty("No output", `${log.name} has printed nothing so far.`);
  return card(`Log of ${log.name}`, choices(page, log), body);
}

function contextView(page, context) {
  if (!context.name) {
    return card("Context", null, empty("No context yet", "The text that ", h("code", "relight boot"), " hands to the agent appears here."));
  }
  return [
    context.spending && budgetCard(context.spending),
    card(
      context.name === "Delivered" ? "What the agent was told" : "The latest context",
      choices(page, context),
      h("p.muted", `${context.source}, `, moment(context.time)),
      h("pre.text", context.text),
    ),
  ];
}

function budgetCard({ budget, used, spent, omitted, time }) {
  const parts = Object.entries(spent).map(([part, size], index) => [BUDGET_PARTS[part] ?? part, size, `part-${index % 5}`]);
  parts.push(["Unused", Math.max(budget - used, 0), "part-free"]);
  const slice = ([, size, colour]) => size > 0 && h(`span.${colour}`, { vars: { share: size } });
  const entry = ([name, size, colour]) =>
    h(`div.${colour}`, h("dt", name), h("dd", `${plural(size, "byte")}, ${Math.round((100 * size) / budget)}%`));
  const leftOut = omitted.map(({ file, items }) => `${plural(items, "item")} of ${file}`).join(", ");
  return card(
    "How the budget was spent",
    h("span.muted", `BOOT.md: ${used.toLocaleString("en")} of ${plural(budget, "byte")}, compiled `, moment(time)),
    h("div.budget", { "aria-hidden": "true" }, parts.map(slice)),
    h("dl.parts", parts.map(entry)),
    h("p.muted", leftOut ? `Left out: ${leftOut}.` : "Nothing was left out."),
  );
}

function notebookView(page, file) {
  if (!file.name) return card("Notebook", null, empty("No notebook yet", h("code", "relight init"), " creates one, or takes over the files it finds."));
  const article = h("article.prose");
  article.innerHTML = file.html; // The one place where a string becomes markup; markdown.py made it safe.
  const base = (path) => path.split("/").at(-1);
  const label = (path) => (file.names.filter((other) => base(other) === base(path)).length > 1 ? path : base(path));
  return card(
    "Notebook",
    choices(page, file, { label }),
    h("p.muted.small", `${file.name}, changed `, moment(file.time)),
    file.html ? article : empty("This file is empty"),
    file.characters_left_out > 0 && h("p.muted", `${plural(file.characters_left_out, "more character")} are in the file.`),
  );
}

function journalView(page, journal) {
  const row = (entry) =>
    h(
      "li",
      { "data-key": entry.id },
      h(
        "div.grow",
        h(
          "div.line.small.muted",
          h("strong", entry.author),
          moment(Date.parse(entry.time) / 1000),
          h("span.tag", entry.kind),
          entry.topic && h("span.tag", entry.topic),
          entry.superseded_by.length > 0 && h("span.tag", "superseded"),
          entry.conflicts.length > 0 && badge("conflict"),
        ),
        h(entry.superseded_by.length ? "h3.superseded" : "h3", withCode(entry.summary)),
        entry.body && h("p.muted", entry.body),
      ),
    );
  return card(
    "Journal",
    choices(page, journal, { all: "Everyone" }),
    journal.problems.map((problem) => h("p.detail.bad", problem)),
    journal.entries.length
      ? h("ul.rows.entries", journal.entries.map(row))
      : empty("The journal is empty", "Agents that share this project tell each other things with ", h("code", "relight journal"), "."),
    newestOf(journal.entries.length, journal.total),
  );
}
