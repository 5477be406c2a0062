// Every page works without this script. It adds search as you type, keys, copying, and keeps the reader's place.

const root = document.documentElement;
const TYPING_PAUSE_MS = 90;
const READING_LINE_PX = 120;
const one = (selector, inside = document) => inside.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

root.classList.add("has-script");
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "" : wanted;
  localStorage.setItem("theme", root.dataset.theme);
}

/** The server's own HTML for an address. Any other answer, such as a refusal, is opened as a page. */
async function load(address, options) {
  const response = await fetch(address, options);
  if (!response.headers.get("content-type").startsWith("text/html")) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

let pendingFilter;
let shownPath = location.pathname;
/** The page that a search was started from, with what was typed in it. */
let covered;

const partsOf = (page) => ({ title: page.title, main: one("main", page), nav: one(".top nav", page) });

function swapPage({ title, main, nav }) {
  one("main").replaceWith(main);
  one(".top nav").replaceWith(nav);
  document.title = title;
  shownPath = location.pathname;
}

/** Shows what a form of filters selects, as it is typed. The search form does so from any page. */
async function filter(form) {
  pendingFilter?.abort();
  const { signal } = (pendingFilter = new AbortController());
  await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
  const filled = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const { pathname } = new URL(form.action);
  const address = filled.size ? `${pathname}?${filled}` : pathname;
  const isHere = pathname === location.pathname;
  try {
    const page = await load(address, { signal, headers: isHere ? { "X-Part": "results" } : {} });
    if (isHere) {
      one("#results").replaceWith(one("#results", page));
      history.replaceState(null, "", address);
      if (form.id === "search") document.title = `${filled.get("q") ?? "Search"} · Work Memory`;
    } else {
      rememberPlace();
      covered = { path: shownPath, ...partsOf(document) };
      history.pushState(null, "", address);
      swapPage(partsOf(page));
    }
    scrollTo(0, 0);
  } catch {
    if (!signal.aborted) location.assign(address);
  }
}

/** Between the addresses that this script has added. A reload would lose a draft, and the scroll position. */
async function onBackOrForward({ state }) {
  pendingFilter?.abort();
  if (location.pathname === shownPath) return;
  try {
    swapPage(location.pathname === covered?.path ? covered : partsOf(await load(location.href)));
  } catch {
    return location.reload();
  }
  one("[name=q]").value = new URLSearchParams(location.search).get("q") ?? "";
  one("[name=q]").blur();
  openAtPlace();
  scrollTo(0, state?.top ?? 0);
}

/** Swaps a turn for more of it. The address follows, so that a reload shows the same. */
async function readOn(link) {
  try {
    const turn = link.closest(".turn");
    const longer = (await load(link.href)).getElementById(turn.id);
    const isNextPart = turn.matches(".opened");
    turn.replaceWith(longer);
    history.replaceState(history.state, "", link.href);
    shownPath = location.pathname;
    longer.focus({ preventScroll: true });
    if (isNextPart) longer.scrollIntoView();
  } catch {
    location.assign(link.href);
  }
}

function focusOn(element) {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
  if (element.matches(".turn")) history.replaceState(history.state, "", `#${element.id}`);
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > Math.max(0, one(".top").getBoundingClientRect().bottom) && top < innerHeight;
}

const stops = () => all("[data-step]").filter((each) => each.checkVisibility());

/** Goes on from the focus while that is in view, and else from what the reader has scrolled to. */
function step(direction) {
  const known = stops();
  const focused = document.activeElement.closest("[data-step]");
  const next = focused && isInView(focused) ? known[known.indexOf(focused) + direction] : known.find(isInView) ?? known[0];
  if (next) focusOn(next);
  else if (direction < 0) focusOn(one("[name=q]"));
}

/** What Back and a reload bring back. */
function rememberPlace() {
  const open = all("details[open][id]").map((each) => each.id);
  const focused = stops().indexOf(document.activeElement.closest("[data-step]"));
  history.replaceState({ open, focused, top: scrollY }, "");
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  const isField = target.matches("input, textarea, select");
  const walksWithArrows = target.matches("[name=q], a[data-step]");
  if (key === "Escape" && isField) target.blur();
  else if ((key === "j" && !isField) || (key === "ArrowDown" && walksWithArrows)) step(1);
  else if ((key === "k" && !isField) || (key === "ArrowUp" && walksWithArrows && !isField)) step(-1);
  else if (key === "/" && !isField) {
    one("[name=q]").focus();
    one("[name=q]").select();
  } else return;
  event.preventDefault();
}

async function onClick(event) {
  const { target } = event;
  if (target.id === "theme") switchTheme();
  if (target.closest("a")) {
    pendingFilter?.abort();
    rememberPlace();
  }
  if ("inPlace" in target.dataset && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    readOn(target);
  }
  if (target.dataset.copy) {
    await navigator.clipboard.writeText(target.dataset.copy);
    target.textContent = "Copied";
  }
}

/** Marks the words that the search matched. It is done here so that they show inside highlighted code too. */
function markWords(body, words) {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(`(?<![a-z0-9])(?:${escaped.join("|")})(?![a-z0-9])`, "gi");
  const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    for (const found of [...text.data.matchAll(pattern)].reverse()) {
      const range = new Range();
      range.setStart(text, found.index);
      range.setEnd(text, found.index + found[0].length);
      range.surroundContents(document.createElement("mark"));
    }
  }
}

/** Keeps the outline's mark on the exchange that is being read. */
function followOutline() {
  const at = all(".exchange").findIndex((each) => each.getBoundingClientRect().bottom > READING_LINE_PX);
  const entry = all(".outline .here")[at];
  if (!entry || entry.ariaCurrent) return;
  one(".outline [aria-current]")?.removeAttribute("aria-current");
  entry.ariaCurrent = "true";
  const list = entry.parentElement;
  list.scrollTop = entry.offsetTop - list.clientHeight / 2;
}

/** Keeps the address on the turn that is being read, for a bookmark or a link. */
function followAddress() {
  const named = document.getElementById(location.hash.slice(1));
  if (!one("#turns") || (named && isInView(named))) return;
  const turn = all(".exchange > .turn").findLast((each) => each.getBoundingClientRect().top < READING_LINE_PX);
  history.replaceState(history.state, "", turn ? `#${turn.id}` : location.pathname + location.search);
}

/** A notice is of the moment: after Back or a reload, it may be untrue. */
function dropNoticeFromAddress() {
  const address = new URL(location);
  if (!address.searchParams.has("done")) return;
  address.searchParams.delete("done");
  history.replaceState(history.state, "", address);
}

function openAtPlace() {
  const opened = one(".opened");
  const words = new URLSearchParams(location.search).getAll("mark").filter(Boolean);
  if (opened && words.length && !one("mark", opened)) markWords(one(".body", opened), words);
  if (history.state) {
    for (const id of history.state.open) document.getElementById(id)?.setAttribute("open", "");
    stops()[history.state.focused]?.focus({ preventScroll: true });
  }
  followOutline();
}

function showOpened() {
  const opened = one(".opened");
  if (!opened || performance.getEntriesByType("navigation")[0].type !== "navigate") return;
  if (!one(":target")) focusOn(opened);
  const mark = one("mark", opened);
  if (mark && !isInView(mark) && !one(":target:not(.opened)")) mark.scrollIntoView({ block: "center" });
}

addEventListener("popstate", onBackOrForward);
addEventListener("DOMContentLoaded", openAtPlace);
addEventListener("load", showOpened);
addEventListener("load", dropNoticeFromAddress);
addEventListener("scroll", followOutline);
addEventListener("scrollend", followAddress);
addEventListener("toggle", ({ target }) => target.contains(document.activeElement) && rememberPlace(), true);
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("input", ({ target }) => target.form?.matches("#search, #filter") && filter(target.form));
