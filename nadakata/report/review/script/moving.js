// Which row and stretch are in view, and the ways to get to others.

const current = { row: null, stretch: null };
// A hand is slower than the page. For this long after the page has moved on by itself, after a label or with
// the sound, a note or a stretch's label is still meant for what it left.
const AFTER_LABEL_MS = 2000,
  AFTER_SOUND_MS = 1000;
let justLeft = null,
  pointerIsDown = false;
const VIEW = `nadakata-view-1:${job.id}`,
  KEPT_CONTROLS = [...FILTERS, "order", "speed"];

/** The stretch that the search and the filters by label and by finding point to, if any. */
function soughtStretch(row) {
  const { stretches } = details(row),
    test = LABEL_TESTS.get($("status").value);
  const passing = test ? stretches.filter((stretch) => labelOf(stretch) != null && test(stretch)) : [];
  const terms = searchTerms();
  const matching = terms.length > 0 && (bestMatch(passing, terms) ?? bestMatch(stretches, terms));
  return matching || passing[0] || stretches[soughtQuote(row)?.stretch];
}

/** Runs `moveOn`, and remembers for `milliseconds` what was in view. */
function leave(moveOn, milliseconds) {
  const left = { ...current, until: Date.now() + milliseconds };
  moveOn();
  justLeft = left;
}

/** The row and stretch that the analyst has in mind. */
const meant = () => (justLeft && Date.now() < justLeft.until ? justLeft : current);

/** Brings what the analyst has in mind back into view. */
function returnToMeant() {
  const { row, stretch } = meant();
  if (row !== current.row) select(row);
  if (stretch !== current.stretch) goToStretch(stretch, { playing: false });
}

function select(row = null) {
  const sought = row && isCall(row) && soughtStretch(row);
  justLeft = null;
  if (row) reveal(row);
  if (row !== current.row || !row) {
    $("note").blur();
    say();
    Object.assign(current, { row, stretch: row && (sought || worstOf(row)) });
    loadSound(row);
    if (player.audio) player.position = current.stretch.start;
    drawDetail();
  } else if (sought && sought !== current.stretch) goToStretch(sought, { playing: false });
  drawList();
  keepView();
}

/** Goes to a row as the analyst does, who may want to hear it at once. */
function visit(row) {
  const moved = row !== current.row;
  select(row);
  if (moved && $("autoplay").checked) playStretch();
}

function clearFilters() {
  setFilters(NO_FILTERS);
  applyFilters();
}

function move(steps) {
  if (shown.length) visit(shown[clamp(shown.indexOf(current.row) + steps, 0, shown.length - 1)]);
}

function moveToUnreviewed() {
  const byRow = labelledStretches(),
    place = shown.indexOf(current.row);
  const onward = [...shown.slice(place + 1), ...shown.slice(0, place + 1)];
  const next = onward.find((row) => STATUSES.get("not reviewed")(row, byRow));
  if (next) visit(next);
  else say("Every row in the list has been reviewed.");
}

function showStretch(stretch) {
  justLeft = null;
  if (stretch === current.stretch) return;
  current.stretch = stretch;
  markStretches();
  drawStretch();
}

function playStretch() {
  if (isCall(current.row)) play(current.stretch.start, current.stretch.end);
  else if (player.audio) play(current.stretch.start);
}

function goToStretch(stretch, { playing = isPlaying() || $("autoplay").checked } = {}) {
  pause();
  player.position = stretch.start ?? 0;
  showStretch(stretch);
  if (playing) playStretch();
  else showPosition();
}

/** To a neighbouring stretch, or to the nearest that way that passes `test`. */
function moveStretch(steps, test = () => true) {
  const { stretches } = details(current.row),
    place = stretches.indexOf(current.stretch);
  const next = (steps > 0 ? stretches.slice(place + 1) : stretches.slice(0, place).reverse()).find(test);
  if (next) goToStretch(next);
}

/** The stretch to show at the player's position: the same for as long as it lasts, so that talk on the other
 * channel does not take the view to and fro. Then, of those that have begun, the one that ends last. */
function stretchAtPosition() {
  const begun = ({ start }) => start - WORD_LEAD_SECONDS <= player.position + 1e-3;
  if (!isCall(current.row) || (begun(current.stretch) && player.position <= current.stretch.end))
    return current.stretch;
  const { stretches } = details(current.row);
  return stretches.filter(begun).reduce((last, one) => (one.end > last.end ? one : last), stretches[0]);
}

/** The view follows the sound, but not from under a label that is being typed or a button that is held. */
function followSound() {
  const stretch = stretchAtPosition(),
    busy = pointerIsDown || document.activeElement.matches(".field input");
  if (stretch !== current.stretch && !busy) leave(() => showStretch(stretch), AFTER_SOUND_MS);
  showPosition();
}

function keepView() {
  const controls = Object.fromEntries(KEPT_CONTROLS.map((id) => [id, $(id).value]));
  const view = { controls, autoplay: $("autoplay").checked, row: current.row?.key, edition: job.edition };
  withStorage((storage) => storage.setItem(VIEW, JSON.stringify(view)));
}

/** Filters are kept for a reload, but not for a page that was written again with other rows. */
function restoreView() {
  const view = withStorage((storage) => JSON.parse(storage.getItem(VIEW)));
  if (view) {
    if (view.edition === job.edition) setFilters(view.controls);
    $("speed").value = view.controls.speed;
    $("autoplay").checked = view.autoplay;
  }
  setSpeed();
  applyFilters();
  const row = view?.edition === job.edition && rowsByKey.get(view.row);
  if (shown.includes(row)) select(row);
}
