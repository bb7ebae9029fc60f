// Which row and stretch are in view, and the ways to get to others.

const current = { row: null, stretch: null };
const VIEW = `nadakata-view-1:${job.id}`,
  KEPT_CONTROLS = [...FILTERS, "order", "speed"];

/** The first stretch with a word that is searched for, else the worst. */
function openingStretch(row) {
  const { stretches, worst } = details(row),
    terms = searchTerms();
  const sought =
    terms.length && stretches.find((one) => terms.some((term) => folded(textOf(one)).includes(term)));
  return sought || stretches[worst ?? 0];
}

function select(row = null) {
  if (row) reveal(row);
  if (row !== current.row || !row) {
    $("note").blur();
    say();
    Object.assign(current, { row, stretch: row && openingStretch(row) });
    loadSound(row);
    if (player.audio) player.position = current.stretch.start;
    drawDetail();
  } else if (searchTerms().length && isCall(row)) goToStretch(openingStretch(row));
  drawList();
  keepView();
}

/** Goes to a row as the analyst does, who may want to hear it at once. */
function visit(row) {
  const moved = row !== current.row;
  select(row);
  if (moved && $("autoplay").checked) playStretch();
}

function jumpTo(row) {
  setFilters(NO_FILTERS);
  applyFilters();
  select(row);
}

function move(steps) {
  if (shown.length) visit(shown[clamp(shown.indexOf(current.row) + steps, 0, shown.length - 1)]);
}

function moveToUnreviewed() {
  const stretchCounts = labelledStretches(),
    place = shown.indexOf(current.row);
  const onward = [...shown.slice(place + 1), ...shown.slice(0, place + 1)];
  const next = onward.find((row) => STATUSES["not reviewed"](row, stretchCounts));
  if (next) visit(next);
  else say("Every row in the list has been reviewed.");
}

function showStretch(stretch) {
  if (stretch === current.stretch) return;
  current.stretch = stretch;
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

/** The view follows the sound, but stays with a stretch for as long as that lasts. */
function followPosition() {
  const holds = ({ start, end }) => start - 0.05 <= player.position && player.position <= end;
  const typing = document.activeElement.matches(".field input");
  if (isCall(current.row) && !holds(current.stretch) && !typing) {
    showStretch(details(current.row).stretches.findLast(holds) ?? current.stretch);
  }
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
