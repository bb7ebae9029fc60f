// Wiring the controls, and starting.

const on = (id, type, listener) => $(id)?.addEventListener(type, listener);
let byPointer = false;
let drawnWidth = innerWidth;

for (const id of ["verdict", "finding", "status", "value", "order"]) on(id, "change", applyFilters);
on("order", "change", () => select(shown[0]));
on("column", "change", () => (buildValues(), applyFilters()));
on("search", "input", applyFilters);
on("clear", "click", clearFilters);
on("list", "scroll", () => drawList({ force: false }));
on("play", "click", togglePlay);
on("position", "input", (event) => seek(+event.target.value));
on("speed", "change", () => (setSpeed(), keepView()));
on("autoplay", "change", keepView);
on("note", "change", setNote);
on("undo", "click", () => (showGroups(false), undo(true)));
on("save", "click", saveReviewFile);
on("load", "click", () => $("review-file").click());
on("review-file", "change", ({ target }) =>
  loadReviewFile(target.files[0]).finally(() => (target.value = "")),
);
on("export", "click", exportManifest);
on("keys", "click", () => $("help").showModal());
for (const id of ["help", "clashes"]) {
  on(id, "click", ({ target }) => (target === $(id) || target.matches("button")) && $(id).close());
  on(id, "close", () => $("list").focus({ preventScroll: true }));
}
on("rows-tab", "click", () => showGroups(false));
on("groups-tab", "click", () => showGroups(true));
on("more-groups", "click", drawMoreGroups);

// After the mouse has worked a control, Space and Enter must play and confirm again, not work it twice.
function releaseFocus({ target, type }) {
  const worked =
    type === "click" ? target.closest("button") : target.matches("select, [type=checkbox], [type=range]");
  if (byPointer && worked && !document.querySelector("dialog[open], #note:focus"))
    $("list").focus({ preventScroll: true });
}
addEventListener("pointerdown", () => (byPointer = pointerIsDown = true));
// A list of options or a context menu may swallow the release, so any later move tells too.
for (const type of ["pointerup", "pointercancel", "pointermove", "change"])
  addEventListener(type, ({ buttons }) => (pointerIsDown = Boolean(buttons)));
addEventListener("keydown", () => (byPointer = false));
addEventListener("click", releaseFocus);
addEventListener("change", releaseFocus);
addEventListener("keydown", onKey);

addEventListener("resize", () => {
  // A keyboard that slides in changes only the height, and must not take away the field that called it.
  if (current.row && !$("work").hidden && innerWidth !== drawnWidth) layOutDetail();
  drawList();
  drawnWidth = innerWidth;
});
addEventListener("storage", ({ key }) => {
  if (key !== null && !key.startsWith(STORED)) return;
  readStoredReviews();
  showReviews();
});
addEventListener("beforeunload", (event) => {
  setNote();
  if (storageFailed && unsaved) event.preventDefault();
});

fill(
  $("classes"),
  (job.classes ?? []).map((name) => html("option", { value: name })),
);
readStoredReviews();
buildFilters();
restoreView();
showProgress();
$("list").focus({ preventScroll: true });
document.body.dataset.ready = "";
