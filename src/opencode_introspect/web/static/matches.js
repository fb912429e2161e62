// Highlight a search hit on a session's page.
//
// A hit's link has these parameters:
//   mark           the matched text
//   before, after  the text on each side of it
//   kind           the kind of text, such as "output"
//   word           texts to highlight wherever they occur
// If the matched text occurs several times, its sides tell which one is the hit. So the page does
// not need the server's rules for patterns and case.

const MAX_MARKS = 500;
// How much of the page's text to compare with each side. Blank space can make it this long.
const SIDE_LENGTH = 400;
const NOT_LETTERS = "[^\\p{L}\\p{N}]";

const query = new URLSearchParams(location.search);
const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const withAnySpace = (text) => escaped(text).replace(/\s+/g, "\\s+");
const oneLine = (text) => text.replace(/\s+/g, " ");
const lettersOf = (text) => text.replace(new RegExp(NOT_LETTERS, "gu"), "");

/** An element's text as one string. `range` maps a match in that string back to the page. */
class PageText {
  constructor(element) {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    this.nodes = [];
    this.text = "";
    while (walker.nextNode()) {
      if (walker.currentNode.parentElement.closest("button, .finding")) continue;
      this.nodes.push({ node: walker.currentNode, start: this.text.length });
      this.text += walker.currentNode.data;
    }
  }

  range(match) {
    const end = match.index + match[0].length;
    const first = this.nodes.findLast(({ start }) => start <= match.index);
    const last = this.nodes.findLast(({ start }) => start < end);
    const range = new Range();
    range.setStart(first.node, match.index - first.start);
    range.setEnd(last.node, end - last.start);
    return range;
  }
}

/** Build a pattern that finds Markdown source in its rendered form, by its letters and digits. */
function withoutMarkup(source) {
  const characters = [...source.trim()];
  const first = characters.findIndex(lettersOf);
  const last = characters.findLastIndex(lettersOf);
  if (first < 0) return withAnySpace(source);
  const optional = (some) => some.map((character) => `${escaped(character)}?`).join("");
  const letters = characters.filter(lettersOf).join(`${NOT_LETTERS}*`);
  return optional(characters.slice(0, first)) + letters + optional(characters.slice(last + 1));
}

/** Count the items that two lists start with. */
function sharedStart(one, other) {
  const length = one.findIndex((item, n) => item !== other[n]);
  return length < 0 ? one.length : length;
}

/** Find the occurrence whose sides best match the hit's. `byLetters` ignores all but letters. */
function bestMatch(text, byLetters) {
  const simplify = byLetters ? lettersOf : oneLine;
  const leftward = (side) => [...simplify(side)].reverse();
  const rightward = (side) => [...simplify(side)];
  const mark = query.get("mark");
  const before = leftward(query.get("before") ?? "");
  const after = rightward(query.get("after") ?? "");
  let best = { score: -1, match: null };
  for (const source of byLetters ? [withAnySpace(mark), withoutMarkup(mark)] : [withAnySpace(mark)]) {
    const pattern = new RegExp(source, "gu");
    for (let match; (match = pattern.exec(text)); ) {
      const end = match.index + match[0].length;
      const score =
        sharedStart(before, leftward(text.slice(Math.max(match.index - SIDE_LENGTH, 0), match.index))) +
        sharedStart(after, rightward(text.slice(end, end + SIDE_LENGTH)));
      if (score === before.length + after.length) return match;
      if (score > best.score) best = { score, match };
      // Occurrences may overlap, so go on from the next character.
      pattern.lastIndex = match.index + String.fromCodePoint(text.codePointAt(match.index)).length;
    }
  }
  return best.match;
}

/** Return the range of the hit in an element, or null. */
function findMatch(element) {
  // A call's headline and arguments may repeat its output, so the narrowest place comes first.
  const output = query.get("kind") === "output" && element.querySelector(".result");
  const details = element.querySelector(":scope > .details");
  for (const place of [output, details, element].filter(Boolean)) {
    const text = new PageText(place);
    const match = bestMatch(text.text, Boolean(place.closest(".prose") ?? place.querySelector(".prose")));
    if (match) return text.range(match);
  }
  // The signs of a diff and the escapes of JSON also differ between the source and the page.
  const text = new PageText(element);
  const match = bestMatch(text.text, true);
  return match && text.range(match);
}

/** Return a range for each occurrence of the `word` parameters. */
function findWords(element) {
  const text = new PageText(element.querySelector(":scope > .details") ?? element);
  const ranges = [];
  for (const word of query.getAll("word").filter(Boolean)) {
    let count = 0;
    for (const match of text.text.matchAll(new RegExp(withAnySpace(word), "giu"))) {
      ranges.push(text.range(match));
      if (++count === MAX_MARKS) break;
    }
  }
  return ranges;
}

/** Mark the hit in the element that has it, unfold it, and return its range. */
export function markMatches(element) {
  const match = query.get("mark") ? findMatch(element) : null;
  const overlaps = (range) =>
    range.compareBoundaryPoints(Range.START_TO_END, match) > 0 &&
    range.compareBoundaryPoints(Range.END_TO_START, match) < 0;
  const words = findWords(element);
  const ranges = match ? [match, ...words.filter((range) => !overlaps(range))] : words;
  const holder = ranges[0]?.startContainer.parentElement;
  for (let fold; (fold = holder?.closest("details:not([open])")); ) fold.open = true;
  CSS.highlights?.set("match", new Highlight(...ranges));
  return ranges[0];
}
