// What a live update does with a form that changes something. Once a person has touched one, it keeps
// its fields and the version that they saw, so the server refuses it if that has changed. It gains only a note.

/** @param {ParentNode} page @returns {HTMLFormElement[]} */
export const formsOf = (page) => [...page.querySelectorAll("main form[method=post]")].filter((form) => form instanceof HTMLFormElement);

/** @param {Element} form */
export const isTouched = (form) => form.hasAttribute("data-touched");

/** Returns the hidden fields that name what a form is about. @param {Element} form */
const subjectFields = (form) =>
  [...form.querySelectorAll("input[type=hidden]")].filter((field) => !/^(csrf|back|next|nonce|if_seen|was\..*)$/.test(field.getAttribute("name") ?? ""));

/** Forms with the same key do the same to the same subject. refill.go tells them apart by the same fields. @param {Element} form */
export const keyOf = (form) =>
  JSON.stringify([form.getAttribute("action"), ...subjectFields(form).map((field) => [field.getAttribute("name"), field.getAttribute("value")])]);

/** @param {Element} form */
export const versionOf = (form) => form.querySelector("[name=if_seen]")?.getAttribute("value") ?? "";

/** Names the parts that differ between two versions, which look like "options.1a2b-state.3c4d-…". @param {string} was @param {string} now */
function changedParts(was, now) {
  const names = now.split("-").filter((part) => part.includes(".") && !was.split("-").includes(part)).map((part) => part.split(".")[0]);
  return names.length ? ` (its ${names.join(", ")})` : "";
}

/** @param {string} label @param {Record<string, string>} attributes */
export function newButton(label, attributes) {
  const button = Object.assign(document.createElement("button"), { textContent: label });
  for (const [name, value] of Object.entries(attributes)) button.setAttribute(name, value);
  return button;
}

/** Puts a note at the end of a form, unless it has that one. @param {Element} form @param {string} words @param {Element[]} buttons */
function note(form, words, ...buttons) {
  const old = form.querySelector(".changed");
  if (old?.firstChild?.textContent === words) return;
  old?.remove();
  const box = Object.assign(document.createElement("div"), { className: "notice warn changed", role: "alert" });
  box.append(Object.assign(document.createElement("p"), { textContent: words }), ...buttons);
  form.append(box);
}

/** Says whether a form that is kept as it was is behind its fresh twin. @param {Element} form @param {Element} twin */
export function noteIfBehind(form, twin) {
  if (versionOf(form) === versionOf(twin)) return form.querySelector(".changed")?.remove();
  const formaction = form.getAttribute("action") ?? form.querySelector("[formaction]")?.getAttribute("formaction") ?? "";
  note(form, `This has changed since you began${changedParts(versionOf(form), versionOf(twin))}. Read it again before you decide.`,
    newButton("I have read it again", { name: "renew", value: "true", formnovalidate: "", formaction }));
}

/** Says that an untouched form is now for another version. @param {Element} form @param {string} was */
export function noteRenewed(form, was) {
  note(form, `This changed just now${changedParts(was, versionOf(form))}.`);
}

/** Says that the fresh page lacks a form that has been touched. @param {Element} form */
export function noteGone(form) {
  const subject = subjectFields(form)[0]?.getAttribute("value") ?? "This";
  note(form, `${subject} has changed, and the page no longer offers this. What you entered stays until you discard it.`,
    newButton("Discard", { type: "button", "data-discard": "" }));
}

document.addEventListener("input", ({ target }) => {
  if (target instanceof Element) target.closest("main form[method=post]")?.setAttribute("data-touched", "");
});
