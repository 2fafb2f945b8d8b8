// Makes the pages quicker to use: saving in place, keys, and keeping up to date. They all work without it.
"use strict";

const STATUS_MS = 2000;
const REFRESH_MS = { soon: 2000, often: 20000 };
const NO_DESK = "The desk did not answer, so this may not be saved. Try again.";
const byId = (id) => document.getElementById(id);

// The server shows times in the zone that this cookie names.
function useOwnTimeZone() {
  const cookie = `tonewire_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  if (isSet()) return;
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  const shown = document.documentElement.dataset.zone;
  if (isSet() && shown && !cookie.endsWith(`=${shown}`)) location.reload();
}

async function load(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error(NO_DESK);
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error((page.getElementById("problem") ?? page.body).textContent);
  return { page, url: response.url };
}

function warn(message) {
  byId("alert").textContent = message;
}

function speak(part) {
  byId("spoken").textContent = part.querySelector("[data-speak]")?.textContent ?? "";
}

// Sends a decision, and shows the server's answer in place. Nothing changes until the server has saved it.
async function save(form, button) {
  const part = byId(form.dataset.swap);
  // A key pressed meanwhile would answer a review that nobody has seen.
  if (part.ariaBusy === "true") return;
  part.ariaBusy = "true";
  warn("");
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const { page, url } = await load(form.action, { method: "POST", body, headers: { "Tonewire-Part": "1" } });
    const fresh = page.getElementById(part.id);
    if (!fresh) return location.reload();
    const focused = form.contains(document.activeElement) && document.activeElement.dataset.key;
    if (part.matches(".review")) {
      form.replaceWith(fresh.querySelector("form"));
    } else {
      part.replaceChildren(...fresh.children);
      history.replaceState(null, "", url);
    }
    if (focused) (part.querySelector(`[data-key="${focused}"]:enabled`) ?? part).focus({ preventScroll: true });
    speak(part);
  } catch (error) {
    warn(error.message);
  } finally {
    part.ariaBusy = null;
  }
}

// Leaves empty filters out of the URL, and keeps the focus on the control that was changed.
let searches = 0;
async function search(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const url = query.size ? `/reviews?${query}` : "/reviews";
  const mine = ++searches;
  byId("results").ariaBusy = "true";
  warn("");
  try {
    const { page } = await load(url);
    if (mine !== searches) return;
    if (!page.getElementById("results")) return location.assign(url);
    byId("results").replaceWith(page.getElementById("results"));
    history.pushState(null, "", url);
    speak(byId("results"));
  } catch (error) {
    byId("results").ariaBusy = null;
    warn(error.message === NO_DESK ? "The desk did not answer. Try again." : error.message);
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  // On a French keyboard the digits' keys give other characters.
  const isDigitKey = /^Digit[1-9]$/.test(event.code) && !event.shiftKey;
  const key = isDigitKey ? event.code.at(-1) : event.key.toLowerCase();
  const review = event.target.closest(".review");
  if (key === "escape") return warn("");
  if (key === "j" || key === "k") {
    const visible = [...document.querySelectorAll(".review")].find((each) => each.getBoundingClientRect().top > 0);
    const next = review ? review[key === "j" ? "nextElementSibling" : "previousElementSibling"] : visible;
    return (next ?? (key === "j" ? document.querySelector("[rel=next]") : null))?.focus();
  }
  const scope = key === "/" ? document : review ?? byId("audit");
  const control = scope?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.select(), control.focus();
  else if (!event.repeat) control.click();
}

let lastStatus = "";
let refreshedAt = Date.now();
async function keepUpToDate() {
  if (!document.hidden) {
    try {
      const { page } = await load("/status");
      if (page.body.innerHTML !== lastStatus) {
        lastStatus = page.body.innerHTML;
        byId("status").replaceChildren(...page.body.children);
      }
      await refresh();
    } catch (error) {
      if (error.message === NO_DESK || error.message.includes("sign in")) showCutOff(error.message);
    }
  }
  setTimeout(keepUpToDate, STATUS_MS);
}

function showCutOff(reason) {
  if (lastStatus === reason) return;
  lastStatus = reason;
  const banner = Object.assign(document.createElement("div"), { className: "banner warning" });
  banner.textContent = reason === NO_DESK ? "The desk is not answering. This page may be out of date." : reason;
  byId("status").replaceChildren(banner);
}

// Only pages of figures refresh, and not under a reader who is in the middle of something.
async function refresh() {
  const main = byId("main");
  const isInUse = () =>
    main.querySelector(":focus-visible, details[open]") || !getSelection().isCollapsed;
  if (!(Date.now() - refreshedAt > REFRESH_MS[main.dataset.refresh]) || isInUse()) return;
  refreshedAt = Date.now();
  const { page } = await load(location.href);
  if (!isInUse()) main.replaceWith(page.getElementById("main"));
  prepareFilters();
}

// Names the languages, and folds the filters away on a narrow screen.
function prepareFilters() {
  const languages = new Intl.DisplayNames("en", { type: "language" });
  for (const option of byId("filter-language")?.options ?? []) {
    const code = option.value;
    if (/^[a-z]{2}$/.test(code)) Object.assign(option, { value: code, textContent: languages.of(code) });
  }
  if (matchMedia("(max-width: 48rem)").matches) document.querySelector(".filters")?.removeAttribute("open");
}

useOwnTimeZone();
if (byId("status")) {
  prepareFilters();
  document.addEventListener("keydown", onKey);
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.dataset.swap) save(form, event.submitter);
    else if (form.id === "filters") search(form);
    else return void (form.ariaBusy = "true");
    event.preventDefault();
  });
  document.addEventListener("change", ({ target }) => {
    if (target.matches("#filters select")) search(target.form);
  });
  byId("alert").addEventListener("click", () => warn(""));
  addEventListener("popstate", () => searches && location.reload());
  addEventListener("pageshow", () => document.querySelector("form[aria-busy]")?.removeAttribute("aria-busy"));
  setTimeout(keepUpToDate, STATUS_MS);
}
