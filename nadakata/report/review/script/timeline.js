// A whole call: a lane for each channel, a bar for each stretch, and under them the conversation.

const LANE_TOP = 20,
  BARS_HEIGHT = 44,
  AGITATION_HEIGHT = 10,
  LANE_GAP = 10,
  WORST_WIDTH = 150;

const isAgitated = (stretch) => stretch.agitation != null && stretch.agitation >= job.agitated;
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;

function whereIs(stretch) {
  return `${clock(stretch.start)}–${clock(stretch.end)}${stretch.channel ? `, channel ${stretch.channel}` : ""}`;
}

/** A click on a mark plays the stretch that it stands for, wherever on the time axis it fell. */
const playsOnClick = (stretch) => (event) => {
  event.stopPropagation();
  goToStretch(stretch, { playing: true });
};

function timelinePlot(row, width) {
  const { stretches, worst, span } = details(row),
    scale = timeScale(...span, width);
  const channels = [...new Set(stretches.map((stretch) => stretch.channel))].sort(
    (one, other) => one - other,
  );
  const agitation = stretches.some((stretch) => stretch.agitation != null);
  const laneHeight = BARS_HEIGHT + (agitation ? AGITATION_HEIGHT + 4 : 0) + LANE_GAP;
  const topOf = (channel) => LANE_TOP + channels.indexOf(channel) * laneHeight;
  const lanes = channels.map((channel) => {
    const top = topOf(channel);
    return [
      svg("rect", {
        class: "lane",
        x: GUTTER,
        y: top,
        width: scale.x(scale.end) - GUTTER,
        height: BARS_HEIGHT,
      }),
      gutterLabel(top + BARS_HEIGHT / 2 + 4, channel ? `Channel ${channel}` : "All speakers"),
      agitation && label(0, top + BARS_HEIGHT + AGITATION_HEIGHT + 2, "agitation", { class: "soft" }),
    ];
  });
  const bars = stretches.map((stretch) => timelineBar(stretch, scale, topOf(stretch.channel)));
  // Between the bars: the nearest of that lane's, or of all where the click is in no lane.
  const onPoint = (time, y) => {
    const lane = Math.floor((y - LANE_TOP) / laneHeight);
    const away = (stretch) => Math.max(stretch.start - time, time - stretch.end);
    const own = stretches.filter((stretch) => !(lane in channels) || stretch.channel === channels[lane]);
    goToStretch(
      own.reduce((best, stretch) => (away(stretch) < away(best) ? stretch : best)),
      { playing: true },
    );
  };
  const height = LANE_TOP + channels.length * laneHeight - LANE_GAP + 4;
  const marks = [lanes, bars, worst != null && worstMark(stretches[worst], scale)];
  return timePlot("The call’s stretches", scale, height, onPoint, marks);
}

function timelineBar(stretch, scale, top) {
  const box = {
    x: scale.x(stretch.start),
    width: Math.max(scale.x(stretch.end) - scale.x(stretch.start) - 1, 1.5),
  };
  const height = Math.max(BARS_HEIGHT * share(stretch.score ?? -Infinity), 2);
  const strength = clamp(stretch.agitation / (1.5 * job.agitated), 0.06, 1);
  const below = { ...box, y: top + BARS_HEIGHT + 3, height: AGITATION_HEIGHT };
  return svg(
    "g",
    {
      class: `stretch ${tone(stretch)}${stretch === current.stretch ? " current" : ""}`,
      onclick: playsOnClick(stretch),
    },
    svg("title", {}, `${whereIs(stretch)}: ${figure(stretch.score)}\n${textOf(stretch).slice(0, 120)}`),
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
      { class: `turn side-${(stretch.channel ?? 1) % 2}`, id: `turn-${place}` },
      html(
        "button",
        { class: "when", onclick: playsOnClick(stretch) },
        clock(stretch.start),
        stretch.channel && ` · ch ${stretch.channel}`,
      ),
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
  details(current.row).stretches.forEach((stretch, place) => {
    const turn = $(`turn-${place}`),
      agitated = isAgitated(stretch) && html("span", { class: "chip" }, "agitated");
    turn.classList.toggle("current", stretch === current.stretch);
    fill(turn.lastChild, agitated, reviewChip(stretch));
  });
}
