// Every page works without this script. It adds search as you type, keys, copying and paging in place.

const root = document.documentElement;
const TYPING_PAUSE_MS = 90;
const one = (selector, inside = document) => inside.querySelector(selector);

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

let pendingSearch;

async function search() {
  pendingSearch?.abort();
  const { signal } = (pendingSearch = new AbortController());
  await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
  const filled = new URLSearchParams([...new FormData(one("#search"))].filter(([, value]) => value));
  const address = filled.size ? `/search?${filled}` : "/search";
  const results = one("#results");
  try {
    const page = await load(address, { signal, headers: results ? { "X-Part": "results" } : {} });
    if (results) {
      results.replaceChildren(...page.body.childNodes);
      history.replaceState(null, "", address);
    } else {
      history.pushState(null, "", address);
      one("main").replaceWith(one("main", page));
      one(".top [aria-current]")?.removeAttribute("aria-current");
    }
    document.title = `${filled.get("q") ?? "Search"} · Work Memory`;
    shown = location.pathname;
    scrollTo(0, 0);
  } catch {
    if (!signal.aborted) location.assign(address);
  }
}

async function showMore(link) {
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  try {
    const { side } = link.dataset;
    const page = await load(link.href);
    const nearest = one("#hit", page);
    nearest.removeAttribute("id");
    link.replaceWith(...page.querySelectorAll(`#turns > article, #turns > [data-side=${side}]`));
    focusOn(nearest);
  } catch {
    location.assign(link.href);
  }
}

function focusOn(element) {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "nearest" });
}

function step(direction) {
  const stops = [...document.querySelectorAll("[data-step]")];
  const at = stops.indexOf(document.activeElement.closest("[data-step]"));
  const next = stops[at < 0 ? 0 : at + direction];
  if (next) focusOn(next);
  else if (direction < 0) focusOn(one("[name=q]"));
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
  if (target.dataset.side && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    showMore(target);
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

function openAtHit() {
  const hit = one("#hit");
  if (!hit) return;
  const words = new URLSearchParams(location.search).getAll("mark").filter(Boolean);
  if (words.length) markWords(one(".body", hit), words);
  const mark = one("mark", hit);
  const isFar = (element) => element.getBoundingClientRect().bottom > innerHeight;
  hit.focus({ preventScroll: true });
  if (performance.getEntriesByType("navigation")[0].type !== "navigate") return; // the reader's place is restored
  scrollTo(0, 0);
  if (isFar(hit)) hit.scrollIntoView({ block: hit.offsetHeight < innerHeight / 2 ? "center" : "start" });
  if (mark && isFar(mark)) mark.scrollIntoView({ block: "center" });
}

let shown = location.pathname;
addEventListener("popstate", () => location.pathname !== shown && location.reload());
addEventListener("hashchange", () => one(":target textarea")?.focus());
addEventListener("load", openAtHit);
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("input", ({ target }) => target.form?.id === "search" && search());
