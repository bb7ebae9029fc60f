// A stretch's words, with the telling ones marked. A word is [text, start, end, weight, channel].

/** Weights lie between -1 and 1; above zero, the word raised the score. */
const leaning = (weight) => (weight > 0 ? "raises" : "lowers");

function wordsOf(stretch, { marked = true } = {}) {
  return stretch.words.map(([text, start, end, own], place) => {
    const weight = marked ? own : 0;
    const word = text.trim(),
      timed = start != null && player.audio;
    const attributes = {
      class: ["word", timed && "timed", weight && leaning(weight)].filter(Boolean).join(" "),
      style: weight !== 0 && `--weight: ${Math.abs(weight)}`,
      "data-start": timed ? start : null,
      "data-end": timed ? end : null,
      onclick: timed ? () => playWord(stretch, start) : null,
    };
    const turns = place > 0 && stretch.words[place][4] !== stretch.words[place - 1][4];
    const side = stretch.channel == null && (turns || !place) && stretch.words[place][4];
    return [
      turns && html("br", {}),
      side > 0 && html("small", { class: "side" }, `Channel ${side} `),
      html(weight ? "mark" : "span", attributes, word),
      text.slice(text.trimEnd().length),
    ];
  });
}

const WORD_LEAD_SECONDS = 0.05; // A word's first sound is often just before its time.

function playWord(stretch, start) {
  if (!getSelection().isCollapsed) return;
  showStretch(stretch);
  play(Math.max(start - WORD_LEAD_SECONDS, stretch.start));
}

function markSpokenWords() {
  for (const word of document.querySelectorAll("#detail .word.now")) word.classList.remove("now");
  if (!isPlaying()) return;
  for (const { classList, dataset } of document.querySelectorAll("#said .timed, #talk .current .timed")) {
    if (+dataset.start <= player.position && player.position < +dataset.end) classList.add("now");
  }
}
