// Changes the page on show to match a fresh one, and keeps what it can: focus, typed text and open details.

import { formsOf, isTouched, keyOf, noteGone, noteIfBehind } from "./forms.js";

/** @typedef {Map<Element, Element | undefined>} Held the forms that must stay as they are, each with its twin in the fresh page */

/** @param {Document} page @param {Element} [sent] a form that the page answers, which may therefore change */
export function morphPage(page, sent) {
  const twins = new Map(formsOf(page).map((form) => [keyOf(form), form]));
  /** @param {Element} form */
  const mustStay = (form) => (form === sent && twins.has(keyOf(form)) ? false : isTouched(form) || form.contains(document.activeElement));
  morph(document.body, page.body, new Map(formsOf(document).filter(mustStay).map((form) => [form, twins.get(keyOf(form))])));
}

/** An element with an id is only ever matched with one of that id, and a form with its twin. @param {Node} node */
function kindOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return node.nodeName + (node.matches("form") ? keyOf(node) : "#" + (node.getAttribute("id") ?? ""));
}

/** @param {Node} shown @param {Node} fresh @param {Held} held */
function morph(shown, fresh, held) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.id === "notices") return;
  if (held.has(shown)) return noteIfBehind(shown, fresh);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }

  const matches = match([...shown.childNodes], [...fresh.childNodes], held);
  const children = [...fresh.childNodes].map((child) => {
    const kept = matches.get(child);
    if (kept) morph(kept, child, held);
    return kept ?? child;
  });
  /** @type {Set<Node>} */
  const wanted = new Set(children);
  for (const child of [...shown.childNodes]) if (!wanted.has(child)) removeAllButTouched(child, held);
  let next = shown.firstChild;
  for (const child of children) {
    while (next && !wanted.has(next)) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * Returns the shown node that each fresh one will be, if any. What is around a held form goes with what is
 * around its twin. The rest go in order within their kind.
 * @param {ChildNode[]} shown @param {ChildNode[]} fresh @param {Held} held
 */
function match(shown, fresh, held) {
  /** @type {Map<ChildNode, ChildNode>} */
  const matches = new Map();
  for (const [form, twin] of held) {
    const [was, now] = [shown.find((node) => node.contains(form)), twin && fresh.find((node) => node.contains(twin))];
    if (was && now && was.nodeName === now.nodeName && ![...matches.values()].includes(was)) matches.set(now, was);
  }
  const taken = new Set(matches.values());
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of shown.filter((node) => !taken.has(node))) {
    const alike = spare.get(kindOf(node));
    if (alike) alike.push(node);
    else spare.set(kindOf(node), [node]);
  }
  for (const node of fresh) {
    const kept = !matches.has(node) && (node instanceof Element || node.textContent?.trim()) && spare.get(kindOf(node))?.shift();
    if (kept) matches.set(node, kept);
  }
  return matches;
}

/** The person may no longer read what was around a form, so that goes. @param {ChildNode} node @param {Held} held */
function removeAllButTouched(node, held) {
  const form = [...held.keys()].find((form) => isTouched(form) && node.contains(form));
  if (!form) node.remove();
  else if (form === node) noteGone(form);
  else for (const child of [...node.childNodes]) removeAllButTouched(child, held);
}
