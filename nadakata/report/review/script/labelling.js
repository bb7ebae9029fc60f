// Giving labels: the buttons, and what they and the keys do.

const KEYED_CLASSES = 9;

/** What a label is given to: the row, or the stretch in view if that is asked for and the row has several. */
const targetOf = (onStretch) => (onStretch && isCall(current.row) ? current.stretch : current.row);
const nameOf = (row, item) => (item === row ? row.name : `${row.name} at ${whereIs(item)}`);

function setLabel(item, text) {
  const row = current.row,
    what = `${text ?? "no label"} for ${nameOf(row, item)}`;
  if (!row.usable) return say("This row could not be read, so a label for it could not be trained on.");
  if (text == null && labelOf(item) == null) return;
  commit([revised(item, { label: text })], { what, row, stretch: item === row ? null : item });
  if (item === row && text != null && shown.at(-1) !== row) move(1);
  else showReviews();
  say(
    text == null
      ? `Removed the label of ${nameOf(row, item)}.`
      : [html("b", {}, text), ` for ${nameOf(row, item)}.`],
  );
}

/** A row that has a label keeps it, so that passing over it again does not undo a correction. */
function confirmLabel(item) {
  const text = labelOf(item) ?? proposed(item);
  if (text == null) say("The model gave no verdict here. Choose a label.");
  else setLabel(item, text);
}

function undo(back) {
  const step = travel(back);
  if (!step) return say(`There is nothing to ${back ? "undo" : "redo"}.`);
  if (step.row && !shown.includes(step.row)) jumpTo(step.row);
  else if (step.row) select(step.row);
  if (step.stretch) goToStretch(step.stretch);
  showReviews();
  say(`${back ? "Undid" : "Redid"} ${step.what}.`);
}

function setNote() {
  const row = current.row,
    note = $("note").value.trim();
  if (!row || note === noteOf(row)) return;
  commit([revised(row, { note })], { what: `the note on ${row.name}`, row });
  showProgress();
}

/** Always the same buttons in the same places, so that a pointer can rest on one from row to row. */
function labelButtons(item, prefix) {
  const button = (keys, words, onclick, attributes = {}) =>
    html(
      "button",
      { onclick, ...attributes },
      keys && html("kbd", {}, prefix + keys),
      html("bdi", {}, words),
    );
  const classes = (job.classes ?? [])
    .slice(0, KEYED_CLASSES)
    .map((name, place) =>
      button(`${place + 1}`, name, () => setLabel(item, name), {
        "aria-pressed": String(labelOf(item) === name),
      }),
    );
  return [
    button("↵", "Confirm", () => confirmLabel(item), {
      class: "confirm",
      disabled: (labelOf(item) ?? proposed(item)) == null,
    }),
    classes,
    (job.classes?.length ?? Infinity) > KEYED_CLASSES && labelField(item, prefix),
    button("⌫", "Remove", () => setLabel(item, null), { class: "quiet", disabled: labelOf(item) == null }),
  ];
}

function labelField(item, prefix) {
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.stopPropagation();
    const typed = event.target.value,
      text = parseLabel(typed);
    if (text == null)
      return say(`“${typed}” is not ${job.classes ? "one class’s name" : "a number, such as 2.5"}.`);
    $("list").focus({ preventScroll: true });
    setLabel(item, text);
  };
  const words = job.classes ? "Another class" : "The right number";
  const attributes = { id: prefix ? "stretch-label" : "row-label", "aria-label": words, placeholder: words };
  const kind = job.classes ? { list: "classes" } : { inputmode: "decimal" };
  const field = html("input", { ...attributes, ...kind, autocomplete: "off", onkeydown });
  return html("label", { class: "field" }, html("kbd", {}, `${prefix}E`), field);
}

function stretchBar(stretch) {
  const agitation = stretch.agitation != null && `agitation ${signed(stretch.agitation)}`;
  const tip =
    "How agitated the voice is, in deviations from the rest of the recording. It is not part of the score.";
  return [
    html(
      "h3",
      {},
      whereIs(stretch),
      verdictChip(stretch),
      html("span", { class: "figure" }, figure(stretch.score)),
      agitation &&
        html("span", { class: `chip${isAgitated(stretch) ? " agitated" : ""}`, title: tip }, agitation),
      reviewChip(stretch),
    ),
    html(
      "div",
      { class: "labels", role: "group", "aria-label": "This stretch’s label" },
      labelButtons(stretch, "⇧"),
    ),
  ];
}

function showProgress() {
  const stretchCounts = labelledStretches(),
    usable = rows.filter((row) => row.usable);
  const reviewed = usable.filter((row) => isReviewed(row, stretchCounts)).length;
  const corrected = usable.filter((row) => outcome(row) === "corrected").length;
  Object.assign($("progress"), { max: usable.length || 1, value: reviewed });
  const words = `${reviewed.toLocaleString("en")} of ${usable.length.toLocaleString("en")} reviewed`;
  fill($("reviewed"), words, corrected > 0 && `, ${corrected.toLocaleString("en")} corrected`);
  $("undo").disabled = !done.length;
  $("unkept").hidden = !storageFailed;
}

function showReviews() {
  const { row, stretch } = current;
  showProgress();
  drawList();
  if (!row) return;
  $("judgement").hidden = !row.usable;
  fill($("outcome"), reviewChip(row));
  fill($("labels"), labelButtons(row, ""));
  if (document.activeElement !== $("note")) $("note").value = noteOf(row);
  if (isCall(row)) fill($("stretch-bar"), stretchBar(stretch));
  markStretches();
}
