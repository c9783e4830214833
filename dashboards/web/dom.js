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
  fill(made, children);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {Map<string, string>} */
const drawn = new Map();

/**
 * Redraws only when `data` has changed, and gives the keyboard's focus back to where it was.
 * @param {string} id @param {unknown} data @param {() => Child[]} draw
 */
export function redraw(id, data, draw) {
  const version = JSON.stringify(data);
  if (drawn.get(id) === version) return;
  drawn.set(id, version);
  const parent = byId(id);
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && parent.contains(focused) && focused.dataset.key;
  fill(parent, draw());
  const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}

/** @param {string} label @param {string} key @param {() => void} action */
export function button(label, key, action, className = "") {
  const made = element("button", className, label);
  made.type = "button";
  made.dataset.key = key;
  made.addEventListener("click", action);
  return made;
}

/** @param {string} tone @param {string} text */
export function badge(tone, text) {
  return element("span", `badge ${tone}`, text);
}

/** @param {string} label @param {string} text @param {string} key */
export function copyable(label, text, key) {
  const code = element("code", "", text);
  const copy = button("Copy", key, async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch (error) {
      // Plain HTTP from another machine has no clipboard.
      /** @type {Selection} */ (getSelection()).selectAllChildren(code);
      copy.textContent = "Press Ctrl+C";
    }
    setTimeout(() => (copy.textContent = "Copy"), 2000);
  });
  copy.setAttribute("aria-label", `Copy: ${label}`);
  return element("div", "copyable", element("span", "", label), code, copy);
}
