// The sides of a call: their roles, which the analyst may swap, and how the conversation went.

const TOLD_BY = { words: "by words", voice: "by voice" };

const sidesOf = (row) => details(row).call?.sides ?? [];
const sideOf = (row, stretch) => sidesOf(row)[stretch.side];
const capitalised = (words) => words[0].toUpperCase() + words.slice(1);
const percent = (part) => `${Math.round(100 * part)}%`;
const lasting = (seconds) => (seconds < 59.95 ? `${seconds.toFixed(1)} s` : clock(seconds));

/** The side that the analyst made the agent, if any. */
function chosenAgent(row) {
  const { agent } = reviewOf(row.key);
  return agent == null ? undefined : sidesOf(row).find((side) => side.name === agent);
}

/** "agent" or "customer", as the analyst has it or else as scoring did. Null if neither knows. */
function roleOf(row, side) {
  const agent = chosenAgent(row);
  return agent ? (side === agent ? "agent" : "customer") : side.role;
}

const sideTitle = (row, side) => capitalised(roleOf(row, side) ?? side.name);

/** How the side's role is known, in a few words. */
function roleBasis(row, side) {
  if (chosenAgent(row)) return "set by you";
  if (side.role == null) return side.confidence == null ? null : "role unknown";
  return side.source === "stated" ? "as stated" : `${percent(side.confidence)} ${TOLD_BY[side.source]}`;
}

/** Makes the next side the agent: with two sides, that swaps them. */
function swapRoles() {
  const { row } = current,
    sides = sidesOf(row);
  if (sides.length < 2) return say("There are no two sides here. Scoring with --diarize tells them apart.");
  const agent = sides[(sides.findIndex((side) => roleOf(row, side) === "agent") + 1) % sides.length];
  const asScored = sides.every((side) => side.role === (side === agent ? "agent" : "customer"));
  commit([edited(row.key, "agent", asScored ? null : agent.name)], { what: `the roles in ${row.name}`, row });
  showReviews();
  say(`The agent of ${row.name} is now `, html("b", {}, agent.name), asScored ? ", as scored." : ".");
}

const listed = (...parts) =>
  parts.filter(Boolean).map((part, place) => [place > 0 && " · ", html("span", {}, part)]);

function sideFigures({ figures }) {
  const { speaking_rate_words_per_min: rate, answer_delay_s: delay, interruptions } = figures;
  return listed(
    `talks ${lasting(figures.talk_time_s)} (${percent(figures.talk_fraction)})`,
    `longest monologue ${lasting(figures.longest_monologue_s)}`,
    rate != null && `${Math.round(rate)} words a minute`,
    delay != null && `answers in ${lasting(delay)}`,
    interruptions > 0 && `interrupts ${interruptions === 1 ? "once" : count(interruptions, "time")}`,
  );
}

function callFigures({ figures, sides }) {
  return listed(
    `silence ${lasting(figures.silence_s)} (${percent(figures.silence_fraction)})`,
    `longest silence ${lasting(figures.longest_silence_s)}`,
    sides.length > 1 && figures.overlap_s != null && `overlap ${lasting(figures.overlap_s)}`,
    sides.length > 1 && count(figures.interruptions, "interruption"),
  );
}

/** Under --role, the scores stay those of the side that was scored, whatever it is called now. */
function staleScores(row) {
  const agent = chosenAgent(row),
    scored = details(row).stretches.map((stretch) => stretch.score != null && sideOf(row, stretch));
  if (!job.role || !agent || scored.some((side) => side && roleOf(row, side) === job.role)) return false;
  const words = `No score here is the ${job.role}’s. Export the manifest and score it again to get one.`;
  return html("p", { class: "callout caution" }, words);
}

function showSides(row) {
  const { call } = details(row);
  if (!call) return;
  const line = (name, figures) => [html("dt", {}, name), html("dd", {}, figures)];
  // The second half of a double click would swap them back.
  const onclick = ({ detail }) => detail > 1 || swapRoles();
  const words = call.sides.some((side) => roleOf(row, side)) ? "Swap roles" : "Give roles";
  fill(
    $("sides"),
    html(
      "dl",
      { "aria-label": "How the conversation went" },
      call.sides.map((side) => line(sideTitle(row, side), sideFigures(side))),
      line("Call", callFigures(call)),
    ),
    call.sides.length > 1 && html("button", { id: "swap", onclick }, html("kbd", {}, "X"), words),
    staleScores(row),
  );
}
