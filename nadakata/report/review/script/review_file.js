// The review as a file, to keep, to carry to another computer, or to join with a colleague's.

const REVIEW_FORMAT = "nadakata-review",
  REVIEW_VERSION = 1;
const rowsByKey = new Map(rows.map((row) => [row.key, row]));

/** The row or stretch of this page that a key names. */
function itemOf(key) {
  const row = rowsByKey.get(rowKeyOf(key));
  return row && key !== row.key ? details(row).stretches.find((stretch) => stretch.key === key) : row;
}

function saveReviewFile() {
  const entries = [...reviews]
    .filter(([key]) => itemOf(key))
    .map(([key, review]) => ({ key, name: rowsByKey.get(rowKeyOf(key)).name, ...review }));
  if (!entries.length) return say("There is nothing to save yet.");
  const content = { format: REVIEW_FORMAT, format_version: REVIEW_VERSION, reviews: entries };
  download(`${job.name}.review.json`, JSON.stringify(content, null, 1) + "\n", "application/json");
  unsaved = false;
  say(`Saved ${count(entries.length, "review")} as ${job.name}.review.json.`);
}

function parseReviewFile(text) {
  let content = null;
  try {
    content = JSON.parse(text);
  } catch {
    // The message below serves.
  }
  if (content?.format !== REVIEW_FORMAT) throw new Error("it is not a review file, or it is damaged");
  if (content.format_version !== REVIEW_VERSION) {
    throw new Error(`it has format version ${content.format_version}, and this page reads ${REVIEW_VERSION}`);
  }
  const isText = (value) => typeof value === "string";
  const isSound = (entry) =>
    [entry?.key, entry?.note, entry?.at].every(isText) && (entry.label === null || isText(entry.label));
  if (!Array.isArray(content.reviews) || !content.reviews.every(isSound)) throw new Error("it is damaged");
  return content.reviews;
}

/** Where the page and the file both have a review of a row, the later one stands. */
async function loadReviewFile(file) {
  let entries;
  try {
    entries = parseReviewFile(await file.text());
  } catch (error) {
    return say(`Nothing was loaded from ${file.name}: ${error.message}.`);
  }
  const ours = entries.filter((entry) => itemOf(entry.key));
  const isLabel = (label) => (job.classes ? job.classes.includes(label) : parseLabel(label) != null);
  const valid = ours.filter(({ label }) => label === null || isLabel(label));
  const later = valid.filter((entry) => entry.at >= (reviews.get(entry.key)?.at ?? ""));
  const changes = later.map(({ key, label, note, at }) => [key, { label, note, at }]);
  if (changes.length) commit(changes, { what: `loading ${file.name}` });
  const left = [
    [entries.length - ours.length, "of recordings that are not on this page"],
    [ours.length - valid.length, "with a label that this model does not have"],
    [valid.length - later.length, "older than the review here"],
  ].filter(([number]) => number);
  applyFilters();
  showReviews();
  say(
    `Loaded ${count(later.length, "review")} from ${file.name}.`,
    left.length > 0 && ` Left out: ${left.map((pair) => pair.join(" ")).join("; ")}.`,
  );
}
