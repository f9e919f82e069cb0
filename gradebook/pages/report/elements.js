"use strict";
// The pieces that the page is built from. Text only ever enters the page as a text node.

const byId = (id) => document.getElementById(id);

/** Control characters and direction marks would hide or reorder what a student wrote, so they are spelled out. */
function visible(text) {
  const spell = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell);
}

/** Adds to an element's children. Lists are flattened, and what is null or false is left out. */
function add(element, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child instanceof Node ? child : visible(child));
  }
  return element;
}

function fill(element, ...children) {
  element.replaceChildren();
  return add(element, children);
}

/** `el("p.soft", "text")` */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return add(element, children);
}

function button(selector, action, ...children) {
  const element = el(`button${selector}`, children);
  element.addEventListener("click", action);
  return element;
}

function bar(share) {
  const filled = el("i");
  filled.style.width = `${100 * share}%`;
  return el("span.bar", filled);
}

/** A list of which the screen shows the first few, and a button for the rest. Paper shows it all. */
function folded(selector, children, first, noun) {
  const rest = children.slice(first);
  for (const child of rest) child.classList.add("folded");
  const unfold = ({ target }) => {
    for (const child of rest) child.classList.remove("folded");
    (rest[0].querySelector("button") ?? rest[0]).focus({ preventScroll: true });
    target.remove();
  };
  return [el(selector, children), rest.length > 0 && button(".chip.more", unfold, `Show all ${count(children.length, noun)}`)];
}

/** What is known of a failure. Every second run of a text is marked as a difference. */
function evidence(rows) {
  const run = (text, index) => text !== "" && (index % 2 ? el("mark", text.replaceAll("\n", "↵\n")) : text);
  const row = ([label, kind, runs]) => [el("dt", label), el(`dd.${kind}`, el("pre", runs.map(run)))];
  return rows.length > 0 && el("dl", rows.map(row));
}

function groupBy(things, keyOf) {
  const groups = new Map();
  for (const thing of things) {
    const key = keyOf(thing);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(thing);
  }
  return groups;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const showTime = (ms) => (ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`);
const showMemory = (kib) => (kib < 1024 ? `${kib} KiB` : `${(kib / 1024).toFixed(1)} MiB`);
const shortList = (names, most) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");

