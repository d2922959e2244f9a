// Building and updating the page. Strings only ever become text nodes, so nothing that an agent wrote is markup.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** h("p.muted", {title: "…"}, "text", …). The attributes are optional; `vars` sets CSS variables. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const { vars = {}, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
  element.append(...present(children));
  return element;
}

/** Give `parent` these children, touching only what differs, so that focus, scrolling and selection last. */
function patch(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const keys = new Set(wanted.map((node) => node.dataset?.key));
  for (const old of [...parent.children]) {
    if (old.dataset.key && !keys.has(old.dataset.key)) old.remove();
  }
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    // A keyed node is never reused for another: a focused button must not come to mean something else.
    if (!old || old.dataset?.key !== fresh.dataset?.key) parent.insertBefore(fresh, old ?? null);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (!old.isEqualNode(fresh)) update(old, fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, fresh) {
  if (old instanceof Text) {
    old.data = fresh.data;
    return;
  }
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name === "style") old.style.cssText = value; // the page's policy forbids setting the attribute
    else old.setAttribute(name, value);
  }
  patch(old, [...fresh.childNodes]);
}
