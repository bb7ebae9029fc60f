// Finding words in the rows, and the place in a row where they are said.

const FIELD_BREAK = "\0"; // No phrase runs over it.
const QUOTES = /[“”„‟«»＂″「」『』]/g;
const WITHIN_WORDS = /['‘’‚‛`´ʼ′\p{Cf}]/gu; // Apostrophes, and marks that cannot be seen.
// An asterisk is a letter of a masked word.
const SEPARATORS = /(?! \w)(?:(?!\*)[\p{P}\s])+/gu;
const THOUSANDS_MARKS = /[.,](?=\d{3}(?!\d))(?<=\d.)/g;
const UNSPACED =
  "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]";
const IDLE_SPACES = new RegExp(` (?=${UNSPACED})(?<=${UNSPACED} )`, "gu");

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Text as the search compares it: without case, accents or punctuation. */
const searchable = (text) =>
  folded(text.replace(WITHIN_WORDS, ""))
    .replaceAll("ς", "σ")
    .replace(THOUSANDS_MARKS, "")
    .replace(SEPARATORS, " ")
    .replace(IDLE_SPACES, "");

/** The words to find, all of them. Double quotes keep a phrase together, and commas part words as spaces do. */
function searchTerms() {
  const typed = $("search").value.replace(QUOTES, '"');
  return [...typed.matchAll(/"([^"]*)"?|(?:\d,(?=\d)|[^\s",;，、،])+/g)]
    .map((match) => searchable(match[1] ?? match[0]).trim())
    .filter(Boolean);
}

function rowMatches(row, terms) {
  row.searched ??= searchable(
    [row.name, row.text, row.error, ...job.searched.map((at) => row.cells[at])].join(FIELD_BREAK),
  );
  const note = noteOf(row) && searchable(noteOf(row));
  return terms.every((term) => row.searched.includes(term) || note.includes(term));
}

/** Of `stretches`, the one that matches best, and of equals the highest score. Null if none says a word. */
function bestMatch(stretches, terms) {
  const words = terms.flatMap((term) => term.split(" "));
  const merits = (stretch) => {
    const text = (stretch.searched ??= ` ${searchable(textOf(stretch)).trim()} `);
    const found = (pieces, edge) => pieces.filter((piece) => text.includes(edge + piece + edge)).length;
    // Single words come last: they place a phrase that was cut between two stretches.
    return [found(terms, ""), found(terms, " "), found([terms.join(" ")], ""), found(words, " ")];
  };
  const ahead = (one, other) => one.map((merit, at) => merit - other[at]).find(Boolean) ?? 0;
  const matches = stretches
    .map((stretch) => ({ stretch, merits: merits(stretch) }))
    .filter((match) => match.merits.some(Boolean));
  matches.sort((one, other) => ahead(other.merits, one.merits) || other.stretch.score - one.stretch.score);
  return matches[0]?.stretch ?? null;
}

/** The start and end in `text`, as it is written, of the longest term that it holds, or null. */
function findTerm(text, terms) {
  const whole = ` ${searchable(text)} `;
  const term = terms.toSorted((one, other) => other.length - one.length).find((one) => whole.includes(one));
  if (!term) return null;
  const asWord = whole.indexOf(` ${term} `),
    at = asWord >= 0 ? asWord : whole.indexOf(term) - 1;
  // Folding changes lengths, so bisect for the shortest beginning that folds to `length` characters.
  const reach = (length) => {
    let [low, high] = [0, text.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (searchable(text.slice(0, middle)).length < length) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const end = reach(at + term.length);
  return [reach(at + 1) - 1, end + /^[\udc00-\udfff]?\p{M}*/u.exec(text.slice(end, end + 8))[0].length];
}
