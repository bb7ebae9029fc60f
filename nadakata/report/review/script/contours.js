// Pitch and loudness under a stretch's words. report/review/contours.py packs them, a byte a frame.

const WORD_STRIP = 22,
  PITCH_HEIGHT = 76,
  LOUDNESS_HEIGHT = 52,
  PANEL_GAP = 14,
  LOUDNESS_SPAN_DB = 45;
const hertzOf = (byte) => job.contours.lowestHertz * 2 ** (byte / job.contours.perOctave);
const decibelsOf = (byte) => byte / job.contours.perDecibel;

/** One scale for a whole row, so that the stretches of a call can be compared. In bytes. */
function contourRanges(row) {
  const all = details(row).stretches.flatMap((stretch) => stretch.contours ?? []);
  const sorted = (name) =>
    Uint8Array.from(all.flatMap((side) => [...bytesOf(side[name])].filter(Boolean))).sort();
  const pitch = sorted("pitch"),
    loudest = sorted("loudness").at(-1) ?? 0;
  const [low, high] = [0.005, 0.995].map((part) => pitch[Math.floor(part * pitch.length)] ?? 96);
  const margin = Math.max((job.contours.perOctave - (high - low)) / 2, 3);
  return {
    pitch: [low - margin, high + margin],
    loudness: [loudest - LOUDNESS_SPAN_DB * job.contours.perDecibel, loudest],
  };
}

/** Runs of frames with a value, as lists of points. */
function runsOf(bytes, point, greatestLeap = Infinity) {
  const runs = [];
  bytes.forEach((byte, frame) => {
    if (!byte) return;
    if (!bytes[frame - 1] || Math.abs(byte - bytes[frame - 1]) > greatestLeap) runs.push([]);
    runs.at(-1).push(point(frame, byte));
  });
  return runs;
}

function panel(scale, top, height, [low, high], name, valueOf) {
  const y = (byte) => +(top + height * (1 - clamp((byte - low) / (high - low), 0, 1))).toFixed(1);
  const tick = (byte, at) =>
    label(GUTTER - 6, at, valueOf(byte).toFixed(0), { class: "soft", "text-anchor": "end" });
  const frame = [rule(scale, top), rule(scale, top + height), tick(high, top + 9), tick(low, top + height)];
  return { y, floor: top + height, frame: [frame, gutterLabel(top + height / 2 + 4, name)] };
}

/** Each word over its own sound, where it fits. Telling words get their room first. */
function wordStrip(stretch, scale, height) {
  const taken = [],
    timed = stretch.words.filter(([, start]) => start != null);
  return timed
    .toSorted((one, other) => Math.abs(other[3]) - Math.abs(one[3]))
    .map(([text, start, end, weight]) => {
      const word = text.trim(),
        half = 3.6 * word.length + 2,
        left = scale.x(start),
        right = scale.x(end);
      const middle = clamp((left + right) / 2, GUTTER + half, scale.width - half);
      const fits = taken.every(([centre, reach]) => Math.abs(centre - middle) >= reach + half);
      if (fits) taken.push([middle, half]);
      const band = {
        x: left + 1,
        width: Math.max(right - left - 2, 1),
        style: `--weight: ${Math.abs(weight)}`,
        y: 0,
        height,
        class: `band ${leaning(weight)}`,
      };
      return [
        weight !== 0 && svg("rect", band),
        fits && label(middle, 14, word, { "text-anchor": "middle", class: weight ? "telling" : "soft" }),
      ];
    });
}

function contourPlot(row, stretch, width) {
  const ranges = (details(row).ranges ??= contourRanges(row)),
    scale = timeScale(stretch.start, stretch.end, width);
  const pitch = panel(scale, WORD_STRIP, PITCH_HEIGHT, ranges.pitch, "Pitch, Hz", hertzOf);
  const loudness = panel(
    scale,
    pitch.floor + PANEL_GAP,
    LOUDNESS_HEIGHT,
    ranges.loudness,
    "Loudness, dB",
    decibelsOf,
  );
  const point = (where) => (frame, byte) => [
    scale.x(stretch.start + frame * job.contours.step),
    where.y(byte),
  ];
  const lines = runsOf(bytesOf(stretch.contours.pitch), point(pitch), job.contours.perOctave / 3);
  const areas = runsOf(bytesOf(stretch.contours.loudness), point(loudness));
  const floored = (run) => `M${run[0][0]},${loudness.floor}L${run.join(" ")}V${loudness.floor}Z`;
  const marks = [
    wordStrip(stretch, scale, loudness.floor),
    pitch.frame,
    loudness.frame,
    svg("path", { class: "loudness", d: areas.map(floored).join("") }),
    svg("path", { class: "pitch", d: lines.map((run) => `M${run.join(" ")}h0`).join("") }),
  ];
  return timePlot("Pitch and loudness", scale, loudness.floor, (time) => play(time), marks);
}
