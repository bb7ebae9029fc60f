// One player for the page. Its times are those of the scored file, even when it plays an excerpt.

const sound = $("sound");
const player = { row: null, audio: null, sources: null, position: 0, until: 0, timer: null };
const isPlaying = () => player.timer !== null;

function loadSound(row) {
  pause();
  if (sound.src.startsWith("blob:")) URL.revokeObjectURL(sound.src);
  sound.removeAttribute("src");
  sound.load();
  Object.assign(player, { row, audio: row && details(row).audio, sources: null });
  player.position = player.audio?.start ?? 0;
}

function sourcesOf(row) {
  const embedded = $(`sound-${row.place}`);
  if (!embedded) return [...details(row).audio.links];
  return [URL.createObjectURL(new Blob([bytesOf(embedded.textContent)], { type: "audio/ogg" }))];
}

function play(from = player.position, until = player.audio?.end) {
  const audio = player.audio;
  if (!audio) return;
  justLeft = null;
  if (!player.sources) {
    player.sources = sourcesOf(player.row);
    sound.src = player.sources.shift();
  }
  player.position = from >= audio.end - 0.02 ? audio.start : Math.max(from, audio.start);
  player.until = Math.min(until, audio.end);
  // A timer, since animation frames stop in a hidden tab and the sound would run past its end.
  player.timer ??= setInterval(tick, 25);
  if (sound.readyState) startSound();
  showPosition();
}

/** Only once the sound can seek, so that nothing before the wanted place is heard. */
function startSound() {
  sound.currentTime = player.position - player.audio.offset;
  sound.play().catch((error) => error.name === "NotAllowedError" && pause());
}

function tick() {
  if (sound.paused && !sound.ended) return;
  player.position = Math.min(sound.currentTime + player.audio.offset, player.until);
  if (sound.ended) player.position = player.until;
  if (player.position >= player.until) pause();
  else followSound();
}

function pause() {
  if (!isPlaying()) return;
  sound.pause();
  clearInterval(player.timer);
  player.timer = null;
  showPosition();
}

const togglePlay = () => (isPlaying() ? pause() : play());

function seek(time) {
  if (!player.audio) return;
  player.position = clamp(time, player.audio.start, player.audio.end);
  if (isPlaying() && player.position < player.audio.end - 0.02) play();
  else pause();
  showStretch(stretchAtPosition());
  showPosition();
}

function setSpeed() {
  sound.defaultPlaybackRate = sound.playbackRate = +$("speed").value;
}

sound.addEventListener("loadedmetadata", () => isPlaying() && startSound());
// A headset's button works the sound directly.
sound.addEventListener("pause", () => sound.paused && !sound.ended && sound.readyState && pause());
sound.addEventListener("play", () => !sound.paused && !isPlaying() && play());
sound.addEventListener("error", () => {
  if (!player.sources) return;
  if (player.sources.length) return sound.setAttribute("src", player.sources.shift());
  pause();
  player.sources = null;
  const { links, where } = player.audio;
  if (!links) say("This browser cannot play the page’s sound, which is Opus.");
  else if (sound.error.code === MediaError.MEDIA_ERR_DECODE) say(`This browser cannot play all of ${where}.`);
  else say(`The recording cannot be played. Has it moved? The page looks for ${where}.`);
});
