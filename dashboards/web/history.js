// What Back needs: no step that changes nothing, and the place to which each page was scrolled.

/** @typedef {{id: number, from: string | null}} Step the hash before it, if this page made the step */

/** @type {Map<number, number>} */
const scrolled = new Map();
let shownStep = 0;

/** @returns {Step} */
function currentStep() {
  return history.state || { id: 0, from: null };
}

/** @param {string | null} from */
export function noteStep(from) {
  if (!history.state) history.replaceState({ id: Math.random(), from }, "");
}

/**
 * Without a new step. Where the last step came from there, it is taken back instead.
 * @param {string} hash
 */
export function changeUrl(hash) {
  if (currentStep().from === hash) return history.back();
  history.replaceState(history.state, "", hash);
  dispatchEvent(new Event("stale"));
}

/** @param {boolean} hasMoved to another view, or to another page of one */
export function restoreScroll(hasMoved) {
  shownStep = currentStep().id;
  if (hasMoved) scrollTo(0, scrolled.get(shownStep) || 0);
  scrolled.set(shownStep, scrollY);
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => scrolled.set(shownStep, scrollY));
