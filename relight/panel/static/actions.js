// The buttons. Each sends the state that its person saw, and the panel refuses it if that has changed.

// The second click of a slow double click must find nothing to press.
const SECOND_CLICK_MS = 900;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** [title, consequence] for an action that cannot be undone, or deserves a second look. */
function question({ action, name, seen }) {
  if (action === "approve") {
    const { quarantined, text } = page.content.candidates.find((each) => each.seen === seen);
    return quarantined && ["Approve what came from a tool or the web?", `The agent will take this as true: ${text}`];
  }
  if (action === "reject" || action === "undo") return null;
  const { units, life, supervisor } = page.overview;
  const unit = units.find((each) => each.name === name);
  if (action === "stop") {
    return [`Stop ${name}?`, `It is ${unit.state} now. It stays stopped, even after a restart.`];
  }
  const place =
    !life.here && supervisor.state !== "alive"
      ? `This panel runs on ${page.panel.machine}, and that is where the processes will start. If the agent's sandbox is elsewhere, run relight boot there instead.`
      : "";
  if (action === "continue") return [`Continue ${name}?`, `It goes on from where it stopped. ${place}`];
  if (unit && unit.kind !== "service") {
    return [`Run the ${unit.kind} ${name}?`, `It starts from the beginning, so work that it has already done may be repeated. ${place}`];
  }
  if (place) return ["Start on this machine?", place];
  return unit?.pid && [`Restart ${name}?`, "Its processes are stopped, and lose what they have not saved."];
}

function confirmed([title, consequence], label) {
  const [dialog, yes] = [byId("confirm"), byId("confirm-yes")];
  patch(byId("confirm-title"), title);
  patch(byId("confirm-text"), consequence);
  patch(yes, label);
  yes.disabled = true; // It may open under the pointer.
  const arming = setTimeout(() => (yes.disabled = false), SECOND_CLICK_MS);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true })).then(() => {
    clearTimeout(arming);
    return dialog.returnValue === "yes";
  });
}

let toastTimer = null;

function toast(state, message) {
  clearTimeout(toastTimer);
  const dismiss = state === "failed" && h("button", "Dismiss");
  patch(byId("toast"), h(`div.${look(state).tone}`, stateIcon(state), h("p", withCode(message)), dismiss));
  if (state === "done") toastTimer = setTimeout(() => patch(byId("toast")), 6000);
}

async function act(button) {
  // Copied now: the page goes on changing behind the dialog.
  const { action, name, seen } = button.dataset;
  const [{ project, decided }, label] = [page, button.ariaLabel];
  const doubt = question(button.dataset);
  if (doubt && !(await confirmed(doubt, button.textContent))) return;
  const rested = pause(SECOND_CLICK_MS);
  page.busy.add(`${project} ${name}`);
  toast("waiting", `${label}…`);
  draw();
  try {
    const target = action === "undo" ? decided.get(seen).undo : name;
    const { message, undo } = await ask(`actions/${action}`, { project, name: target, seen }, "POST");
    if (action === "undo") decided.delete(seen);
    else if (undo) decided.set(seen, { action, undo });
    toast("done", message || "Done.");
  } catch (error) {
    toast("failed", error instanceof Refusal ? error.message : "The panel did not answer, so this may or may not have happened.");
  }
  await Promise.all([refresh(), rested]);
  page.busy.delete(`${project} ${name}`);
  draw();
}

byId("main").addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button[data-action]");
  if (button?.ariaDisabled === "false" && clicks < 2) act(button);
});
byId("toast").addEventListener("click", ({ target }) => target.closest("button") && patch(byId("toast")));
