// Every page works without this script. It keeps a page up to date, sends forms
// in place so that nothing typed is lost, and shows times relative to now.

import { formsOf, newButton, noteRenewed, versionOf } from "./forms.js";
import { morphPage } from "./morph.js";

const unattended = { headers: { "Folkmoot-Live": "1" } };
const pauseMillis = 1000;
const patienceMillis = 30000;
const steadyMillis = 500;
// Some things change with no event, such as a member's health.
const redrawMillis = Number(document.querySelector("[data-redraw-seconds]")?.getAttribute("data-redraw-seconds") ?? 60) * 1000;

let serverAheadMillis = 0;
let drawnAt = Date.now();
let signOutTimer = 0;
let submissions = 0;

/** @param {number} millis */
const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const units = [["year", 31536000], ["month", 2592000], ["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const relative = new Intl.RelativeTimeFormat("en");

/** @param {Document} page */
function showTimes(page) {
  for (const time of page.querySelectorAll("time")) {
    const seconds = (Date.parse(time.dateTime) - Date.now() - serverAheadMillis) / 1000;
    const unit = units.find(([, length]) => Math.abs(seconds) >= 2 * length);
    const words = unit ? relative.format(Math.round(seconds / unit[1]), unit[0]) : "now";
    if (time.textContent !== words) time.textContent = words; // or a selection in it would be lost each second
  }
}

/** @param {Response} response */
async function parse(response) {
  serverAheadMillis = Date.parse(response.headers.get("Date") ?? "") - Date.now() || 0;
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Returns how far down the window each button is that changes something. */
function buttonPlaces() {
  return new Map([...document.querySelectorAll("main form[method=post] button")].map((button) => [button, Math.round(button.getBoundingClientRect().top)]));
}

/**
 * A click that was meant for one card, or the second of a double click, must not decide the card or version that took its place.
 * A key goes to the button that has the focus, so it is ignored only if that is now for another version.
 * @param {Element} button @param {"moved" | "renewed"} why
 */
const steady = (button, why) => button.animate({ pointerEvents: ["none", "none"] }, { duration: steadyMillis, id: why });

/** @param {Document} page @param {Element} [sent] the form that the page answers */
function show(page, withNotices = false, sent = undefined) {
  showTimes(page);
  document.title = page.title;
  const before = buttonPlaces();
  const versions = new Map(formsOf(document).map((form) => [form, versionOf(form)]));
  if (withNotices) showNotices(page);
  morphPage(page, sent);
  for (const [form, was] of versions) {
    if (was === versionOf(form)) continue;
    if (!sent) noteRenewed(form, was);
    for (const button of form.querySelectorAll("button")) steady(button, "renewed");
  }
  for (const [button, place] of buttonPlaces()) {
    if (place !== before.get(button)) steady(button, "moved");
  }
  drawnAt = Date.now();
  watchSession();
}

/** @param {Document} page */
function showNotices(page) {
  replaceNotices(...(page.getElementById("notices")?.children ?? []));
}

/** A notice with a secret, which nothing can bring back, goes only by its own button. @param {Element[]} fresh */
function replaceNotices(...fresh) {
  for (const notice of document.querySelectorAll("#notices > :not(:has(.secret))")) notice.remove();
  document.getElementById("notices")?.append(...fresh);
  for (const notice of document.querySelectorAll("#notices > :has(.secret):not(:has(button))")) {
    const button = notice.appendChild(newButton("I have copied it", { type: "button" }));
    button.addEventListener("click", () => notice.remove());
  }
}

// The server decides, since another tab may have kept the session going.
function watchSession() {
  clearTimeout(signOutTimer);
  signOutTimer = setTimeout(() => redraw().catch(startAfresh), Number(document.body.dataset.secondsLeft) * 1000 + 1500);
}

function startAfresh() {
  document.body.replaceChildren(); // a server that hangs would leave the page on show
  location.reload();
}

async function redraw() {
  const before = submissions;
  const response = await fetch(location.href, { ...unattended, signal: AbortSignal.timeout(patienceMillis) });
  const page = await parse(response);
  if (response.status >= 500) throw new Error(response.statusText);
  if (!page.body.classList.contains("signed-in")) return signedOut(page);
  if (before !== submissions) return; // it may be from before what a form did
  show(page, !response.ok);
}

/** Takes what was shown off the screen, without a request that would count as activity. @param {Document} page */
function signedOut(page) {
  document.title = page.title;
  document.body.replaceWith(page.body);
}

// A page that is costly to draw stands still, until its viewer's rights change.
const standsStill = () => document.querySelector("[data-still]") !== null;

/** Waits a while, and reports whether the page may be out of date. */
async function news() {
  const { cursor = "", kinds = "" } = document.body.dataset;
  const signal = AbortSignal.timeout(redrawMillis);
  const response = await fetch("/live?" + new URLSearchParams({ after: cursor, kinds, still: String(standsStill()) }), { ...unattended, signal }).catch(() => null);
  const { changed, next } = response?.ok ? await response.json() : { changed: true, next: cursor };
  if (!changed) document.body.dataset.cursor = next;
  return changed;
}

async function follow() {
  while (document.body.classList.contains("signed-in")) {
    // A browser has few connections to one host, so a hidden tab holds none.
    if (!document.hidden) {
      try {
        const due = () => !standsStill() && Date.now() - drawnAt > redrawMillis;
        if (document.body.classList.contains("offline") || (await news()) || due()) await redraw();
      } catch {
        document.body.classList.add("offline");
      }
    }
    await sleep(pauseMillis);
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  // A field may be called id, action or method, so the form's own are read as attributes.
  if (!(form instanceof HTMLFormElement) || form.getAttribute("method") !== "post") return;
  const action = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const question = event.submitter?.getAttribute("name") === "confirm" && event.submitter.getAttribute("value");
  const justRenewed = event.submitter?.getAnimations().some(({ id }) => id === "renewed");
  if (justRenewed || form.hasAttribute("aria-busy") || (question && !confirm(question))) return event.preventDefault();
  if (question) { // the server would ask it again
    event.submitter?.removeAttribute("name");
    setTimeout(() => event.submitter?.setAttribute("name", "confirm"));
  }
  if (form.hasAttribute("data-leaves") && event.submitter?.getAttribute("name") !== "renew") return;
  event.preventDefault();

  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, event.submitter)) body.append(name, String(value));
  form.setAttribute("aria-busy", "true");
  submissions++;
  try {
    const response = await fetch(action, { method: "POST", body, signal: AbortSignal.timeout(patienceMillis) });
    const page = await parse(response);
    if (response.status === 401) return signedOut(page);
    if (response.redirected) form.removeAttribute("data-touched");
    else if (!page.body.classList.contains("signed-in")) {
      form.setAttribute("data-touched", ""); // so that it keeps its nonce and its version
      page.querySelector(".entered")?.remove();
      return showNotices(page);
    }
    show(page, true, form);
    // A refused form comes back with what was entered as its defaults, unless the page no longer has it.
    if (!form.querySelector("[data-discard]")) form.reset();
    if (!form.isConnected) document.getElementById("main")?.focus({ preventScroll: true });
  } catch {
    const notice = Object.assign(document.createElement("div"), { className: "notice bad" });
    notice.textContent = "The server did not answer, so this may or may not have been done. Send the form again, and it is done only once.";
    form.setAttribute("data-touched", ""); // so that it keeps its nonce
    replaceNotices(notice);
  } finally {
    submissions++;
    form.removeAttribute("aria-busy");
  }
});

document.addEventListener("click", ({ target }) => {
  const form = target instanceof HTMLButtonElement && target.hasAttribute("data-discard") && target.form;
  if (!form) return;
  form.remove();
  redraw().catch(() => document.body.classList.add("offline"));
});

document.addEventListener("keydown", (event) => {
  // A refused form comes back for the present version, and a key that is still down must not send it again.
  if (event.key === "Enter" && event.repeat && event.target instanceof HTMLButtonElement) event.preventDefault();
  if (event.key === "Escape" && !document.querySelector("#notices .entered")) replaceNotices();
});

replaceNotices(...document.querySelectorAll("#notices > *"));
showTimes(document);
setInterval(() => showTimes(document), pauseMillis);
if (document.body.classList.contains("signed-in")) {
  // A form that left its page, and was refused, comes back at its action's address. No update could be fetched from there.
  const here = new URL(document.querySelector("header [name=back]")?.getAttribute("value") ?? "", location.href);
  if (here.pathname !== location.pathname && here.origin === location.origin) history.replaceState(null, "", here);
  watchSession();
  follow();
}
