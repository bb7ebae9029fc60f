// The list of rows. Only those in view are in the document.

const ROW_HEIGHT = 56,
  ROWS_BEYOND_VIEW = 8,
  SNIPPET_LENGTH = 140;
let drawnRange = "";

function drawList({ force = true } = {}) {
  const list = $("list");
  $("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  const first = Math.max(Math.floor(list.scrollTop / ROW_HEIGHT) - ROWS_BEYOND_VIEW, 0);
  const last = first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 2 * ROWS_BEYOND_VIEW;
  if (!force && drawnRange === `${first} ${last}`) return;
  drawnRange = `${first} ${last}`;
  const terms = searchTerms(),
    byRow = labelledStretches();
  fill(
    $("rows"),
    shown.slice(first, last).map((row, at) => listItem(row, first + at, terms, byRow)),
  );
  if (current.row) list.setAttribute("aria-activedescendant", `row-${current.row.place}`);
  else list.removeAttribute("aria-activedescendant");
}

function listItem(row, place, terms, byRow) {
  const attributes = {
    id: `row-${row.place}`,
    class: "row",
    role: "option",
    style: `top: ${place * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
    "aria-selected": String(row === current.row),
    "aria-posinset": place + 1,
    "aria-setsize": shown.length,
    onclick: () => visit(row),
  };
  const stretches = byRow.get(row) ?? [];
  return html(
    "div",
    attributes,
    html("span", { class: "score" }, figure(row.score), meter(row.score, tone(row))),
    html("bdi", { class: "title" }, row.name, row.part && html("small", {}, ` ${row.part}`)),
    html(
      "span",
      { class: "chips" },
      stretches.length > 0 && stretchesChip(stretches),
      reviewChip(row) || verdictChip(row),
    ),
    html("bdi", { class: "snippet" }, snippet(row, terms)),
    outcomeTags(row),
  );
}

function stretchesChip(stretches) {
  const corrected = stretches.some((stretch) => outcome(stretch) === "corrected");
  const words = `${corrected ? "✎" : "✓"} ${count(stretches.length, "stretch", "stretches")}`;
  return html("span", { class: `chip reviewed${corrected ? " corrected" : ""}` }, words);
}

function reviewChip(item) {
  const how = outcome(item);
  if (!how) return false;
  const attributes = { class: `chip reviewed ${how}`, title: how };
  return html("span", attributes, how === "corrected" ? "✎ " : "✓ ", html("bdi", {}, labelOf(item)));
}

/** Around what is searched for, in the stretch that a call opens at; else its evidence or worst moment. */
function snippet(row, terms) {
  const sought = terms.length > 0 && isCall(row) && soughtStretch(row);
  const text = sought ? textOf(sought) : (row.error ?? row.text ?? "");
  const found = terms.length > 0 && findTerm(text, terms);
  if (!found) return (sought ? text : (soughtQuote(row)?.text ?? row.worst ?? text)).slice(0, SNIPPET_LENGTH);
  const [at, end] = found,
    from = at < 24 ? 0 : text.lastIndexOf(" ", at - 12) + 1;
  const before = text.slice(Math.max(from, at - 30), at);
  return [
    from > 0 && "… ",
    before,
    html("mark", {}, text.slice(at, end)),
    text.slice(end, end + SNIPPET_LENGTH),
  ];
}

/** Scrolls so that the row is in view with, where there is room, a neighbour on each side. */
function reveal(row) {
  const list = $("list"),
    top = shown.indexOf(row) * ROW_HEIGHT;
  const margin = list.clientHeight >= 3 * ROW_HEIGHT ? ROW_HEIGHT : 0;
  $("rows").style.height = `${shown.length * ROW_HEIGHT}px`;
  list.scrollTop = clamp(list.scrollTop, top + ROW_HEIGHT + margin - list.clientHeight, top - margin);
}
