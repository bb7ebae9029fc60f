// The analyst's labels and notes. Each is stored by itself under its row's key, so that two tabs of one page
// do not overwrite each other, and a page that is written again keeps the work on the rows that it still has.

const STORED = `nadakata-review-1:${job.id}:`;
const reviews = new Map();
const undone = [],
  done = [];
let storageFailed = false,
  unsaved = false;

function withStorage(work) {
  try {
    return work(localStorage);
  } catch {
    storageFailed = true;
  }
}

function readStoredReviews() {
  reviews.clear();
  withStorage((storage) => {
    for (const name of Object.keys(storage)) {
      if (name.startsWith(STORED)) reviews.set(name.slice(STORED.length), JSON.parse(storage.getItem(name)));
    }
  });
}

const labelOf = (item) => reviews.get(item.key)?.label ?? null;
const noteOf = (item) => reviews.get(item.key)?.note ?? "";
const rowKeyOf = (key) => key.split("@")[0];

function store(key, review) {
  if (review) reviews.set(key, review);
  else reviews.delete(key);
  unsaved = true;
  withStorage((storage) =>
    review ? storage.setItem(STORED + key, JSON.stringify(review)) : storage.removeItem(STORED + key),
  );
}

/** Makes `changes`, pairs of a key and its new review, as one step that can be undone. */
function commit(changes, step) {
  done.push({ ...step, changes: changes.map(([key, after]) => ({ key, before: reviews.get(key), after })) });
  undone.length = 0;
  for (const [key, review] of changes) store(key, review);
}

/** `item` with a new label or note: a change for `commit`. */
function revised(item, fields) {
  const review = { label: labelOf(item), note: noteOf(item), ...fields, at: new Date().toISOString() };
  return [item.key, review.label == null && !review.note ? undefined : review];
}

/** Undoes the last step, or does the last undone one again, and returns it. */
function travel(back) {
  const step = (back ? done : undone).pop();
  if (step) (back ? undone : done).push(step);
  for (const change of step?.changes ?? []) store(change.key, back ? change.before : change.after);
  return step;
}

/** How many stretches have a label, by their row's key. */
function labelledStretches() {
  const counts = new Map();
  for (const [key, review] of reviews) {
    if (key.includes("@") && review.label != null)
      counts.set(rowKeyOf(key), (counts.get(rowKeyOf(key)) ?? 0) + 1);
  }
  return counts;
}

/** "confirmed" or "corrected"; "labelled" where the model offered nothing; null before a review. */
function outcome(item) {
  if (labelOf(item) == null) return null;
  if (proposed(item) == null) return "labelled";
  const same = job.classes ? labelOf(item) === proposed(item) : +labelOf(item) === +proposed(item);
  return same ? "confirmed" : "corrected";
}

/** The class or number that the analyst means by `text`, or null. */
function parseLabel(text) {
  const typed = text.trim();
  if (!job.classes) {
    // In 1,250 the comma could mark thousands or a fraction.
    const plain = /^[+-]?(\d+([.,]\d*)?|[.,]\d+)$/.test(typed) && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(typed);
    const number = +typed.replace(",", ".");
    return plain && Math.abs(number) < 1e21 ? number.toLocaleString("en", NUMBER_FORMAT) : null;
  }
  if (job.classes.includes(typed)) return typed;
  const begun = job.classes.filter((name) => typed && folded(name).startsWith(folded(typed)));
  return begun.find((name) => folded(name) === folded(typed)) ?? (begun.length === 1 ? begun[0] : null);
}

const NUMBER_FORMAT = { useGrouping: false, maximumSignificantDigits: 15 };
