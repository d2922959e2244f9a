// Nothing moves under the pointer or the reader.

const CONTROLS = "tr:hover .buttons, li:hover .buttons, a:hover, button:hover, summary:hover";
const slack = { above: 0, below: 0 };

const atEnd = (box) =>
  box.scrollHeight - box.scrollTop - box.clientHeight < 8 && box.scrollWidth - box.scrollLeft - box.clientWidth < 8;

function setSlack(above, below) {
  Object.assign(slack, { above, below });
  for (const [side, size] of Object.entries(slack)) byId("main").style.setProperty(`--${side}`, `${size}px`);
}

/** Make a change to the page, and scroll or pad it so that the control under the pointer stays where it is. */
function holdingStill(change) {
  const held = byId("main").querySelector(CONTROLS);
  const top = () => held.getBoundingClientRect().top;
  // On a touch screen the last thing tapped counts as hovered, even once it is out of sight.
  const before = held && top() >= 0 && top() < innerHeight ? top() : null;
  change();
  if (before === null || !held.isConnected) return setSlack(0, 0);
  const drift = () => Math.round(top() - before);
  if (drift() > 0) setSlack(Math.max(slack.above - drift(), 0), slack.below);
  if (drift()) scrollBy(0, drift());
  if (drift() < 0) setSlack(slack.above - drift(), slack.below);
  if (drift() > 0) {
    setSlack(slack.above, slack.below + drift() + Math.max(innerHeight - document.body.offsetHeight, 0));
    scrollBy(0, drift());
  }
}

/** A log or timeline follows its newest end, until the reader scrolls away from it. */
function following(change) {
  const boxes = () => [...byId("main").querySelectorAll("[data-follow]")];
  const scrolledAway = boxes().filter((box) => !atEnd(box));
  change();
  for (const box of boxes()) {
    if (!scrolledAway.includes(box)) box.scrollTo(box.scrollWidth, box.scrollHeight);
  }
}

/** Whether the reader has scrolled into the text or selected some, so that new text would take their place. */
function isReading() {
  const selection = getSelection();
  if (!selection.isCollapsed && byId("main").contains(selection.anchorNode)) return true;
  const log = byId("main").querySelector(".log");
  return log ? !atEnd(log) : scrollY > 0;
}
