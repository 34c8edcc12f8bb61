// Zoom and search. Names reach this script only as the text of elements, and leave it the same way.
"use strict";

const GLYPH_WIDTH = 7.3;
const byId = (id) => document.getElementById(id);

// In depth-first order. Starts and widths are shares of the whole.
const boxes = Array.from(document.querySelectorAll(".box"), (element) => {
  const [level, start, width] = element.dataset.box.split(" ").map(Number);
  const [title, rect, label] = element.children;
  const [name, details] = title.textContent.split("\n");
  return { element, rect, label, name, details, level, start, width };
});
const indexOf = new Map(boxes.map((box, index) => [box.element, index]));
let focus = 0;

// The index after the last descendant of a box.
function subtreeEnd(index) {
  let end = index + 1;
  while (end < boxes.length && boxes[end].level > boxes[index].level) end++;
  return end;
}

// Template arguments go first, then outer scopes, then the end; but an address is told by its end.
function fit(name, columns) {
  if (columns < 3) return "";
  for (let before; name.length > columns && name !== before; ) {
    before = name;
    name = name.replace(/(?<=\w)<[^<>]*>/g, "\0");
  }
  const scopes = name.replaceAll("\0", "<…>").split("::");
  while (scopes.length > 1 && scopes.join("::").length > columns) scopes.shift();
  const letters = Array.from(scopes.join("::"));
  if (letters.length <= columns) return letters.join("");
  if (name.includes("+0x")) return "…" + letters.slice(1 - columns).join("");
  return letters.slice(0, columns - 1).join("") + "…";
}

function place(box, start, width, pageWidth) {
  box.rect.setAttribute("x", `${start * 100}%`);
  box.rect.setAttribute("width", `${width * 100}%`);
  box.label.setAttribute("x", `${start * 100}%`);
  box.label.textContent = fit(box.name, Math.floor((width * pageWidth - 4) / GLYPH_WIDTH));
}

function zoom(index) {
  focus = index;
  const target = boxes[index];
  const end = subtreeEnd(index);
  const pageWidth = byId("boxes").width.baseVal.value;
  const scale = target.width || 1;
  let outerLevel = target.level - 1;
  for (let at = boxes.length - 1; at >= 0; at--) {
    const box = boxes[at];
    const isInner = at >= index && at < end;
    const isOuter = at < index && box.level === outerLevel;
    if (isOuter) outerLevel--;
    box.element.classList.toggle("outer", isOuter);
    box.element.classList.toggle("hidden", !isInner && !isOuter);
    if (isOuter) place(box, 0, 1, pageWidth);
    if (isInner) place(box, (box.start - target.start) / scale, box.width / scale, pageWidth);
  }
  byId("reset").classList.toggle("hidden", index === 0);
}

// A name such as `operator()` or `[kernel]` finds itself; other text is a regular expression.
function matcher(text) {
  const lower = text.toLowerCase();
  const contains = (name) => name.toLowerCase().includes(lower);
  if (boxes.some((box) => contains(box.name))) return contains;
  try {
    const pattern = new RegExp(text, "i");
    return (name) => pattern.test(name);
  } catch {
    return contains;
  }
}

function search() {
  const text = byId("search").value;
  const matches = matcher(text);
  let share = 0;
  let countedUntil = 0; // A match inside another adds nothing.
  boxes.forEach((box, index) => {
    const isMatch = text !== "" && index > 0 && matches(box.name);
    box.element.classList.toggle("match", isMatch);
    if (isMatch && index >= countedUntil) {
      share += box.width;
      countedUntil = subtreeEnd(index);
    }
  });
  const bound = document.documentElement.dataset.truncated === "true" ? "at least " : "";
  byId("matched").textContent = text && `Matched: ${bound}${(share * 100).toFixed(1)}% of all`;
}

const indexAt = (event) => indexOf.get(event.target.closest(".box"));
byId("boxes").addEventListener("click", (event) => zoom(indexAt(event) ?? focus));
byId("boxes").addEventListener("mouseover", (event) => {
  const box = boxes[indexAt(event)];
  if (box) byId("details").textContent = `${box.details}: ${box.name}`;
});
byId("reset").addEventListener("click", () => zoom(0));
byId("search").addEventListener("input", search);
window.addEventListener("resize", () => zoom(focus));
window.addEventListener("keydown", (event) => {
  const wantsSearch = event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey));
  if (wantsSearch && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  } else if (event.key === "Escape") {
    byId("search").value = "";
    search();
    zoom(0);
  }
});

document.documentElement.setAttribute("width", "100%");
byId("controls").classList.remove("hidden");
zoom(0);
