"use strict";

/** The elements of the same section that have the same value of a data attribute. */
function kin(element, key) {
  return [...element.closest("section").querySelectorAll(`[data-${key}="${element.dataset[key]}"]`)];
}

function highlight(event) {
  const line = event.target.closest("[data-line]");
  const value = event.target.closest("[data-value]");
  if (!line && !value) return;
  const mentions = value ? kin(value, "value") : [];
  for (const old of document.querySelectorAll(".linked")) old.classList.remove("linked");
  for (const each of [...mentions, ...(line ? kin(line, "line") : [])]) each.classList.add("linked");
  const definition = mentions.find((mention) => mention.title);
  if (definition) document.getElementById("status").textContent = definition.title;
}

/** Brings the first linked line of every other pane into view. */
function follow(event) {
  const line = event.target.closest("[data-line]");
  if (!line) return;
  const done = new Set([line.closest(".scroll"), null]);
  for (const other of kin(line, "line")) {
    const pane = other.closest(".scroll");
    if (done.has(pane)) continue;
    done.add(pane);
    pane.scrollTop += other.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  }
}

document.addEventListener("mouseover", highlight);
document.addEventListener("focusin", highlight);
document.addEventListener("focusin", follow);
document.addEventListener("click", follow);
