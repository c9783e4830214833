// Building the page. Text only ever goes in as text nodes, so nothing from the wire is markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return made;
}

/**
 * @template {Element} Made
 * @param {Made} made @param {Record<string, string | number>} attributes
 */
export function withAttributes(made, attributes) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * Gives a node an identity among its siblings, by which it outlives a redraw.
 * @template {Element} Made
 * @param {string} key @param {Made} made
 */
export function keyed(key, made) {
  return withAttributes(made, { "data-key": key });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Keyed nodes by their key, the others by their kind and their order.
 * @param {Node[]} nodes
 */
function byIdentity(nodes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return new Map(nodes.map((node) => {
    const name = `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") || node.id : ""}`;
    counts.set(name, (counts.get(name) || 0) + 1);
    return [`${counts.get(name)} ${name}`, node];
  }));
}

/**
 * Fields whose text is ahead of the URL, which a redraw leaves alone.
 * @type {Set<EventTarget | null>}
 */
export const typedIn = new Set();

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const { value } = /** @type {HTMLInputElement} */ (fresh);
  updateChildren(old, [...fresh.childNodes]);
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
    Object.assign(old, { onclick: fresh.onclick, oninput: fresh.oninput, onchange: fresh.onchange, onblur: fresh.onblur });
  }
  const isControl = old instanceof HTMLInputElement || old instanceof HTMLSelectElement;
  if (isControl && !typedIn.has(old) && old.value !== value) old.value = value;
}

/** @param {Element} parent @param {Node[]} children */
function updateChildren(parent, children) {
  const [present, wanted] = [byIdentity([...parent.childNodes]), byIdentity(children)];
  for (const [identity, node] of present) {
    if (!wanted.has(identity)) parent.removeChild(node);
  }
  [...wanted].forEach(([identity, fresh], place) => {
    const old = present.get(identity);
    if (old) update(old, fresh);
    if (parent.childNodes[place] !== (old || fresh)) parent.insertBefore(old || fresh, parent.childNodes[place] || null);
  });
}

/**
 * Changes only what differs, so the keyboard's focus, a selection and an open list all stay.
 * @param {string} id @param {Child[]} children
 */
export function redraw(id, children) {
  const parent = byId(id);
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  updateChildren(parent, [...element("div", "", ...children).childNodes]);
  if (hadFocus && focused instanceof HTMLElement && document.activeElement !== focused) {
    (focused.isConnected ? focused : parent).focus({ preventScroll: true });
  }
}

/** @param {string} label @param {(pressed: HTMLElement) => unknown} action */
export function button(label, action) {
  const made = withAttributes(element("button", "", label), { type: "button" });
  made.onclick = (event) => action(/** @type {HTMLElement} */ (event.currentTarget));
  return made;
}

/** @param {string} href one that route.js made @param {string} className @param {Child[]} children */
export function link(href, className, ...children) {
  return withAttributes(element("a", className, ...children), { href });
}

/** @param {string} tone @param {string} text */
export function badge(tone, text) {
  return element("span", `badge ${tone}`, text);
}

/** @param {string} tone @param {Child[]} children */
export function notice(tone, ...children) {
  return element("p", `notice ${tone}`, ...children);
}

/** @param {Child} title @param {Child[]} rest */
export function heading(title, ...rest) {
  return element("div", "section-head", element("h2", "", title), ...rest);
}

/** @param {string} id @param {string[]} titles @param {[key: string, ...cells: Child[]][]} rows */
export function table(id, titles, rows) {
  const head = titles.map((title) => withAttributes(element("th", "", title), { scope: "col" }));
  // On a phone each cell shows its own title.
  const body = rows.map(([key, ...cells]) => keyed(key, element("tr", "",
    ...cells.map((cell, place) => withAttributes(element("td", "", cell), { "data-title": titles[place] })))));
  const made = element("table", "", element("thead", "", element("tr", "", ...head)), element("tbody", "", ...body));
  return rows.length > 0 && withAttributes(made, { id });
}

/** @param {string} label @param {string} text */
export function copyable(label, text) {
  const copy = button("Copy", async (pressed) => {
    try {
      await navigator.clipboard.writeText(text);
      pressed.textContent = "Copied";
    } catch (error) {
      // Plain HTTP from another machine has no clipboard.
      /** @type {Selection} */ (getSelection()).selectAllChildren(/** @type {Node} */ (pressed.previousSibling));
      pressed.textContent = "Press Ctrl+C";
    }
  });
  withAttributes(copy, { "aria-label": `Copy: ${label}` });
  return element("div", "copyable", element("span", "", label), element("code", "", text), copy);
}

/** @param {string} name @param {Blob} contents */
export function save(name, contents) {
  const made = withAttributes(element("a", ""), { href: URL.createObjectURL(contents), download: name });
  made.click();
  URL.revokeObjectURL(made.href);
}
