// Small parts that every view uses. A state is always told three ways: by a word, a shape and a colour.

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0";
const ICONS = {
  check: "M3 8.5l3.2 3.2L13 4.8",
  pulse: "M1.5 8.5h3l2-5 3 9 2-4h3",
  clock: `${RING}M8 5v3.2l2 1.3`,
  alert: "M8 2.2l6.3 11H1.7zM8 6.6v2.8M8 11.3v.1",
  notice: `${RING}M8 5v3.4M8 10.8v.1`,
  cross: "M4 4l8 8M12 4l-8 8",
  broken: `${RING}M3.8 3.8l8.4 8.4`,
  stop: "M4 4h8v8H4z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.5l7.5 4.5L5 12.5z",
  ring: RING,
  diamond: "M8 2.5L13.5 8 8 13.5 2.5 8z",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.7h3l1-1.7H14",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  sun: "M10.5 8a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
};
const LOOKS = [
  ["good", "pulse", ["alive", "running", "working"]],
  ["good", "check", ["done", "ready", "adopted", "well", "current", "finished"]],
  ["warn", "clock", ["waiting", "starting", "stale", "pending", "saving", "restoring", "retrying", "slow"]],
  ["warn", "notice", ["warning", "stalled", "needs-key"]],
  ["warn", "pause", ["interrupted"]],
  ["bad", "alert", ["error", "unhealthy", "backoff", "blocked", "degraded", "trouble", "conflict", "disputed", "quarantined"]],
  ["bad", "cross", ["failed", "exited", "killed", "gave-up"]],
  ["bad", "broken", ["orphan", "unreadable", "offline"]],
  ["idle", "stop", ["stopped", "idle", "off"]],
  ["idle", "check", ["connected"]],
  ["info", "diamond", ["compaction"]],
  ["info", "ring", ["open", "life"]],
  ["idle", "play", ["started"]],
];

function look(state) {
  const [tone, shape] = LOOKS.find(([, , states]) => states.includes(state)) ?? ["idle", "ring"];
  return { tone, shape };
}

function icon(shape, tone = "") {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.setAttribute("class", tone);
  path.setAttribute("d", ICONS[shape]);
  svg.append(path);
  return svg;
}

const stateIcon = (state) => icon(look(state).shape, look(state).tone);
const badge = (state, words = state) => h(`span.badge.${look(state).tone}`, stateIcon(state), words);
const plural = (count, noun, nouns = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));
/** Messages write commands in backticks. */
const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

function card(title, aside, ...body) {
  return h("section.card", { "data-key": title, "aria-label": title }, h("header", h("h2", title), aside), body);
}

function span(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  const pair = (big, unit, small, smallUnit) => `${big} ${unit}${small ? ` ${small} ${smallUnit}` : ""}`;
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min`;
  if (whole < 86400) return pair(Math.floor(whole / 3600), "h", Math.floor((whole % 3600) / 60), "min");
  return pair(Math.floor(whole / 86400), "d", Math.floor((whole % 86400) / 3600), "h");
}

function bytes(count) {
  if (count < 2 ** 20) return `${Math.ceil(count / 2 ** 10)} KiB`;
  if (count >= 2 ** 30) return `${(count / 2 ** 30).toFixed(1)} GiB`;
  return `${(count / 2 ** 20).toFixed(count < 10 * 2 ** 20 ? 1 : 0)} MiB`;
}

/** In the reader's time zone, with the date unless it is today. */
function clock(seconds) {
  const date = new Date(seconds * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "2-digit", minute: "2-digit" });
}

const moment = (seconds) => h("time", { title: new Date(seconds * 1000).toLocaleString() }, clock(seconds));

/** `page` is what app.js knows; see there. */
function link(page, view, name = "", project = page.project) {
  return `#${new URLSearchParams({ project, view, ...(name && { name }) })}`;
}

function actionButton(page, action, name, label, { seen, primary = false, about = name }) {
  if (page.panel.read_only) return null;
  const busy = page.busy.has(`${page.project} ${name}`);
  const attributes = {
    "data-key": `${action} ${name}`,
    "data-action": action,
    "data-name": name,
    "data-seen": seen,
    "aria-label": `${label} ${about}`.trim(),
    // Not `disabled`, which would drop the keyboard's focus.
    "aria-disabled": String(busy || page.lost || page.hung),
  };
  return h(primary ? "button.primary" : "button", attributes, label);
}
