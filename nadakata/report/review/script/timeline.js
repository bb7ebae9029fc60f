// A whole call: a lane for each side, a bar for each stretch, and under them the conversation.

const LANE_TOP = 20,
  BARS_HEIGHT = 44,
  AGITATION_HEIGHT = 10,
  TALK_HEIGHT = 4,
  CAPTION_HEIGHT = 13,
  LANE_GAP = 10,
  WORST_WIDTH = 150;

const isAgitated = (stretch) => stretch.agitation != null && stretch.agitation >= job.agitated;
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;

/** Who speaks in a stretch: a role, or else a channel or a speaker. */
function whoIs(stretch, row) {
  const side = sideOf(row, stretch);
  return side ? (roleOf(row, side) ?? side.name) : stretch.channel && `channel ${stretch.channel}`;
}

const whereIs = (stretch, row) =>
  [`${clock(stretch.start)}–${clock(stretch.end)}`, whoIs(stretch, row)].filter(Boolean).join(", ");

/** A click on a mark plays the stretch that it stands for, wherever on the time axis it fell. */
const playsOnClick = (stretch) => (event) => {
  event.stopPropagation();
  goToStretch(stretch, { playing: true });
};

/** A lane for each side of the call, or for each channel where the sides are not known. */
function lanesOf(row) {
  const stretches = isCall(row) ? details(row).stretches : [];
  const sides = sidesOf(row).map((side) => ({
    of: side,
    title: sideTitle(row, side),
    captions: [roleOf(row, side) && side.name, roleBasis(row, side)].filter(Boolean),
    talk: side.talk,
    stretches: stretches.filter((stretch) => sideOf(row, stretch) === side),
  }));
  const others = stretches.filter((stretch) => !sideOf(row, stretch));
  const channels = [...new Set(others.map((stretch) => stretch.channel))].sort((one, other) => one - other);
  return [
    ...sides,
    ...channels.map((channel) => ({
      of: channel,
      title: channel ? `Channel ${channel}` : "All speakers",
      captions: [],
      talk: [],
      stretches: others.filter((stretch) => stretch.channel === channel),
    })),
  ];
}

function timelinePlot(row, width) {
  const { stretches, worst, span, call } = details(row),
    scale = timeScale(...(span || call.span), width),
    lanes = lanesOf(row);
  const agitation = stretches.some((stretch) => stretch.agitation != null);
  const barsHeight = BARS_HEIGHT + (call ? TALK_HEIGHT + 1 : 0);
  const laneHeight = barsHeight + (agitation ? AGITATION_HEIGHT + 4 : 0) + LANE_GAP;
  const drawn = lanes.map((lane, place) => {
    const top = LANE_TOP + place * laneHeight,
      first = top + (barsHeight - lane.captions.length * CAPTION_HEIGHT) / 2 + 4;
    const talk = lane.talk.map(([start, end]) => {
      const length = Math.max(scale.x(end) - scale.x(start), 0.5).toFixed(1);
      return `M${scale.x(start)},${top + BARS_HEIGHT + 1}h${length}v${TALK_HEIGHT}h-${length}z`;
    });
    return svg(
      "g",
      { class: "side-lane" },
      svg("rect", {
        class: "lane",
        x: GUTTER,
        y: top,
        width: scale.x(scale.end) - GUTTER,
        height: BARS_HEIGHT,
      }),
      gutterLabel(first, lane.title),
      lane.captions.map((words, line) =>
        label(0, first + (line + 1) * CAPTION_HEIGHT, words, { class: "soft" }),
      ),
      talk.length > 0 && svg("path", { class: "talk", d: talk.join("") }),
      agitation && label(0, top + barsHeight + AGITATION_HEIGHT + 2, "agitation", { class: "soft" }),
    );
  });
  const bars = stretches.map((stretch) => {
    const place = lanes.findIndex((lane) => (sideOf(row, stretch) ?? stretch.channel) === lane.of);
    return isCall(row) && timelineBar(stretch, scale, LANE_TOP + place * laneHeight, barsHeight);
  });
  // Between the bars: the nearest of that lane's, or of all where the click is in no lane.
  const onPoint = (time, y) => {
    const own = lanes[Math.floor((y - LANE_TOP) / laneHeight)]?.stretches ?? (isCall(row) ? stretches : []);
    const away = (stretch) => Math.max(stretch.start - time, time - stretch.end);
    if (!own.length) return player.audio && play(time); // A side that was not scored.
    goToStretch(
      own.reduce((best, stretch) => (away(stretch) < away(best) ? stretch : best)),
      { playing: true },
    );
  };
  const height = LANE_TOP + lanes.length * laneHeight - LANE_GAP + 4;
  const marks = [drawn, bars, worst != null && worstMark(stretches[worst], scale)];
  return timePlot("The call’s stretches", scale, height, onPoint, marks);
}

function timelineBar(stretch, scale, top, barsHeight) {
  const box = {
    x: scale.x(stretch.start),
    width: Math.max(scale.x(stretch.end) - scale.x(stretch.start) - 1, 1.5),
  };
  const height = Math.max(BARS_HEIGHT * share(stretch.score ?? -Infinity), 2);
  const where = whereIs(stretch, current.row);
  const strength = clamp(stretch.agitation / (1.5 * job.agitated), 0.06, 1);
  const below = { ...box, y: top + barsHeight + 3, height: AGITATION_HEIGHT };
  return svg(
    "g",
    {
      class: `stretch ${tone(stretch)}${stretch === current.stretch ? " current" : ""}`,
      onclick: playsOnClick(stretch),
    },
    svg("title", {}, `${where}: ${figure(stretch.score)}\n${textOf(stretch).slice(0, 120)}`),
    svg("rect", { ...box, class: "frame", y: top, height: BARS_HEIGHT }),
    svg("rect", { ...box, class: "bar", y: top + BARS_HEIGHT - height, height }),
    stretch.agitation != null && svg("rect", { ...below, class: "agitation", "fill-opacity": strength }),
    labelOf(stretch) != null &&
      svg("circle", { class: "labelled", cx: box.x + box.width / 2, cy: top + 7, r: 4 }),
  );
}

function worstMark(stretch, scale) {
  const x = scale.x((stretch.start + stretch.end) / 2),
    before = x > scale.width - WORST_WIDTH;
  const words = `${job.positive == null ? "highest" : "worst moment"} ${clock(stretch.start)}`;
  return svg(
    "g",
    { class: "worst", onclick: playsOnClick(stretch) },
    svg("rect", { x: before ? x - WORST_WIDTH : x - 8, y: 0, width: WORST_WIDTH + 8, height: LANE_TOP }),
    svg("path", { d: `M${x - 5},${LANE_TOP - 12}h10l-5,9z` }),
    label(x + (before ? -9 : 9), LANE_TOP - 5, words, { "text-anchor": before ? "end" : "start" }),
  );
}

function callSummary(row) {
  const pooled = "The call’s score comes from those of its stretches, and allows for how many there are.";
  return (
    row.score != null && [pooled, details(row).reasons].map((words) => html("p", { class: "aside" }, words))
  );
}

function conversation(row) {
  return details(row).stretches.map((stretch, place) => {
    return html(
      "div",
      {
        class: `turn side-${(stretch.side == null ? (stretch.channel ?? 1) : stretch.side + 1) % 2}`,
        id: `turn-${place}`,
      },
      html("button", { class: "when", onclick: playsOnClick(stretch) }),
      html("span", { class: "score" }, figure(stretch.score), meter(stretch.score, tone(stretch))),
      html("p", { dir: "auto" }, wordsOf(stretch, { marked: tone(stretch) !== "passed" })),
      html("span", { class: "chips" }),
    );
  });
}

/** The parts of the timeline and the conversation that change as the analyst works. */
function markStretches() {
  if (!$("timeline")) return;
  fill($("timeline"), timelinePlot(current.row, $("timeline").clientWidth));
  if (!isCall(current.row)) return;
  details(current.row).stretches.forEach((stretch, place) => {
    const turn = $(`turn-${place}`),
      agitated = isAgitated(stretch) && html("span", { class: "chip" }, "agitated");
    turn.classList.toggle("current", stretch === current.stretch);
    const who = whoIs(stretch, current.row)?.replace("channel", "ch");
    fill(turn.firstChild, clock(stretch.start), who && ` · ${who}`);
    fill(turn.lastChild, agitated, reviewChip(stretch));
  });
}
