// What the plots over time share: an axis, a playhead, and seeking by a click.

const GUTTER = 108,
  RIGHT_EDGE = 14,
  AXIS_HEIGHT = 24;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 36000];

function timeScale(start, end, width) {
  const perSecond = (width - GUTTER - RIGHT_EDGE) / (end - start || 1);
  const x = (time) => +(GUTTER + (time - start) * perSecond).toFixed(1);
  return { start, end, width, perSecond, x, time: (left) => start + (left - GUTTER) / perSecond };
}

const label = (x, y, words, attributes = {}) => svg("text", { x, y, ...attributes }, words);
const gutterLabel = (y, words) => label(0, y, words, { class: "name" });
const rule = (scale, y, kind = "grid") =>
  svg("line", { class: kind, x1: GUTTER, x2: scale.x(scale.end), y1: y, y2: y });

function timeAxis(scale, y) {
  const step = TICK_SECONDS.find((seconds) => seconds * scale.perSecond >= 64) ?? scale.end,
    ticks = [];
  for (let number = Math.ceil(scale.start / step); number * step <= scale.end; number++) {
    const x = scale.x(number * step),
      words = clock(number * step, step < 1 ? 1 : 0);
    ticks.push(svg("line", { class: "grid", x1: x, x2: x, y1: y, y2: y + 5 }));
    if (x < scale.width - 20) ticks.push(label(x, y + 17, words, { class: "soft", "text-anchor": "middle" }));
  }
  return [rule(scale, y), ticks, gutterLabel(y + 17, "Time, m:s")];
}

/** `onPoint` gets the time and the height of a click. */
function timePlot(name, scale, height, onPoint, ...marks) {
  const head = svg("line", { class: "playhead", y1: 0, y2: height });
  const onclick = (event) => {
    const box = plot.getBoundingClientRect();
    onPoint(clamp(scale.time(event.clientX - box.left), scale.start, scale.end), event.clientY - box.top);
  };
  const attributes = { class: "time-plot", role: "img", "aria-label": name, onclick };
  const size = {
    width: scale.width,
    height: height + AXIS_HEIGHT,
    viewBox: `0 0 ${scale.width} ${height + AXIS_HEIGHT}`,
  };
  const plot = svg("svg", { ...attributes, ...size }, marks, timeAxis(scale, height), head);
  plot.movePlayhead = (time) => {
    head.setAttribute("transform", `translate(${scale.x(time)})`);
    head.classList.toggle("away", !player.audio || time < scale.start || time > scale.end);
  };
  plot.movePlayhead(player.position);
  return plot;
}
