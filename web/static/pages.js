// Opens spans without leaving the page, and adds keys. Every link also works without this.
"use strict";

const drawer = document.getElementById("span");
let opener = null;
let loading = null;

function markCurrent(address) {
  for (const link of document.querySelectorAll(".spans [data-span]")) {
    link.ariaCurrent = link.href === address ? "true" : null;
  }
  document.querySelector(".spans [aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function openSpan(link) {
  const address = new URL(link.getAttribute("href"), location.href).href;
  loading?.abort();
  const { signal } = (loading = new AbortController());
  try {
    const answer = await fetch(address, { signal, headers: { "Spanledger-Part": "span" } });
    if (!answer.ok || answer.redirected) throw new Error(answer.statusText);
    const html = await answer.text();
    if (!drawer.contains(link)) opener = link;
    drawer.innerHTML = html; // escaped by the server, like the rest of the page
  } catch {
    if (!signal.aborted) location.assign(address); // the whole page says what is wrong
    return;
  }
  drawer.hidden = false;
  drawer.scrollTop = 0;
  drawer.focus();
  history.replaceState(null, "", address);
  markCurrent(address);
}

function closeSpan() {
  loading?.abort();
  if (!drawer || drawer.hidden) return;
  drawer.hidden = true;
  history.replaceState(null, "", drawer.querySelector("[data-close]").href);
  markCurrent(null);
  opener?.focus();
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

// move goes to the next or the previous row, and takes an open span along.
function move(by) {
  const items = [...document.querySelectorAll("[data-item]")];
  const current = items.includes(document.activeElement) ? document.activeElement : document.querySelector("[data-item][aria-current]");
  const next = items[current ? items.indexOf(current) + by : 0];
  next?.focus();
  if (next && drawer && !drawer.hidden) openSpan(next);
}

document.addEventListener("click", (event) => {
  closeMenus(event.target);
  const link = event.target.closest("a[data-span], a[data-close]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.hasAttribute("data-close")) closeSpan();
  else openSpan(link);
});

const keys = {
  "/": () => document.getElementById("find").focus(),
  j: () => move(1),
  k: () => move(-1),
};

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    closeMenus(null);
    closeSpan();
  }
  if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  keys[event.key]();
});

if (drawer && !drawer.hidden) {
  drawer.focus();
  document.querySelector(".spans [aria-current]")?.scrollIntoView({ block: "nearest" });
}
