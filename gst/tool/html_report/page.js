// Renders the HTML report from its embedded JSON: totals, filters, timelines and playback.
// File names and labels are inserted only through textContent and attributes, never as markup.

'use strict';

const PAGE_SIZE = 50;
const $ = (id) => document.getElementById(id);
const foldCase = (text) => text.toUpperCase().toLowerCase().normalize();
const { labels, recordings } = JSON.parse($('data').textContent);
const video = document.querySelector('video');
let filteredRecordings = [];
let pageIndex = 0;
let playingRecording = null;

// The Okabe-Ito palette. Each label also has a texture, so that colour is not the only encoding.
const LABEL_STYLES = new Map([
  ['speech', ['#0072b2', '']],
  ['music', ['#e69f00', 'M0 8L8 0M-2 2L2-2M6 10L10 6']],
  ['noise', ['#009e73', 'M1 2h2M5 6h2']],
  ['speech-over-music', ['#f0e442', 'M4 0v8']],
  ['tone', ['#cc79a7', 'M0 4h8']],
  ['silence', ['#d9d9d9', '']],
  ['offline', ['#555555', '']],
]);
const DETAIL_NOTES = new Map([
  ['speech-over-music', ' (within speech)'],
  ['tone', ' (within other labels)'],
]);
const collectLabels = (field) => new Set(recordings.flatMap(
  (recording) => (recording[field] ?? []).filter((_, index) => index % 4 === 2)));
const detailLabels = collectLabels('details');
const eventLabels = collectLabels('events');
// A recording has no `events` unless it was analysed for them.
const hasEventTier = recordings.some(({ events }) => events);
// A monitored stream's outages and alarms are not a fraction of its audio.
const isAudioLabel = (label) => !detailLabels.has(label) || DETAIL_NOTES.has(labels[label]);
const COLOURS = ['#56b4e9', '#d55e00', '#cc79a7', '#f0e442', '#009e73', '#e69f00', '#0072b2'];
const EVENT_COLOUR = '#d55e00';
const TEXTURES = ['M0 4h8', 'M0 0L8 8', 'M0 4h8M4 0v8', 'M0 0L8 8M0 8L8 0', 'M0 6L4 2L8 6'];

const tiles = labels.map((label, index) => {
  // An event's lane has its name, and may be too narrow for a texture.
  const [colour, texture] = eventLabels.has(index) ? [EVENT_COLOUR, ''] :
    LABEL_STYLES.get(label) ?? [COLOURS[index % COLOURS.length], TEXTURES[index % TEXTURES.length]];
  const tile = Object.assign(document.createElement('canvas'), { width: 8, height: 8 });
  const context = Object.assign(tile.getContext('2d'), { fillStyle: colour, strokeStyle: '#000a' });
  context.fillRect(0, 0, 8, 8);
  context.stroke(new Path2D(texture));
  return tile;
});

function formatTime(timeMs) {
  const seconds = Math.round(timeMs / 1000);
  const formatTwoDigits = (number) => String(Math.floor(number) % 60).padStart(2, '0');
  return `${Math.floor(seconds / 3600)}:` +
    `${formatTwoDigits(seconds / 60)}:${formatTwoDigits(seconds)}`;
}

const formatPercent = (part, total) => `${((100 * part) / (total || 1)).toFixed(1)}%`;
const formatCount = (count, noun) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

// `packedSegments` has four numbers per segment: start (ms), duration (ms), label index and
// confidence (%).
function unpackSegments(packedSegments = []) {
  const segments = [];
  for (let i = 0; i < packedSegments.length; i += 4) {
    const [start, length, label, confidence] = packedSegments.slice(i, i + 4);
    segments.push({ start, end: start + length, label, confidence });
  }
  return segments;
}

function computeLabelTotals(recording) {
  const { segments = [], details = [], events = [] } = recording;
  // A day of a monitored stream has gaps, so its timeline is longer than its audio.
  recording.length = 0;
  recording.timelineLength = 0;
  recording.timelineStart = recording.link
    ? 0
    : Math.min(segments[0] ?? Infinity, details[0] ?? Infinity, events[0] ?? Infinity);
  recording.labelDurations = labels.map(() => 0);
  recording.segmentCounts = labels.map(() => 0);
  for (const packedSegments of [segments, details, events]) {
    for (let i = 0; i < packedSegments.length; i += 4) {
      recording.labelDurations[packedSegments[i + 2]] += packedSegments[i + 1];
      recording.segmentCounts[packedSegments[i + 2]] += 1;
      if (packedSegments === segments) recording.length += packedSegments[i + 1];
      recording.timelineLength = Math.max(recording.timelineLength,
        packedSegments[i] + packedSegments[i + 1] - recording.timelineStart);
    }
  }
}

const sumOverRecordings = (getValue) =>
  filteredRecordings.reduce((total, recording) => total + getValue(recording), 0);

function renderTotals() {
  const length = sumOverRecordings((recording) => recording.length);
  const errorCount = sumOverRecordings((recording) => (recording.note ? 1 : 0));
  const unanalysedCount =
    sumOverRecordings(({ link, events }) => (hasEventTier && link && !events ? 1 : 0));
  $('summary').textContent =
    `${formatCount(filteredRecordings.length, 'recording')}` +
    `${commonDirectory ? ` in ${commonDirectory}` : ''}, ` +
    `${formatTime(length)} in all${errorCount > 0 ? `; ${formatCount(errorCount, 'error')}` : ''}` +
    (unanalysedCount > 0
      ? `; sound events are not indexed in ${formatCount(unanalysedCount, 'recording')}`
      : '');

  const [classBody, eventBody] = $('totals').tBodies;
  classBody.replaceChildren();
  eventBody.replaceChildren();
  if (eventLabels.size > 0) {
    eventBody.insertRow().append(Object.assign(document.createElement('th'),
      { scope: 'rowgroup', colSpan: 6, textContent: 'Sound events' }));
  }
  for (const label of labelOrder) {
    const time = sumOverRecordings((recording) => recording.labelDurations[label]);
    const row = (eventLabels.has(label) ? eventBody : classBody).insertRow();
    const makeSwatch = (className) => {
      const span = Object.assign(document.createElement('span'), { className });
      span.style.background = `url(${tiles[label].toDataURL()})`;
      return span;
    };
    const name = row.appendChild(Object.assign(document.createElement('th'), { scope: 'row' }));
    name.append(makeSwatch('swatch'), labels[label]);
    if (detailLabels.has(label)) name.append(DETAIL_NOTES.get(labels[label]) ?? '');
    const fraction = isAudioLabel(label) ? formatPercent(time, length) : '';
    for (const value of [
      formatTime(time),
      fraction,
      sumOverRecordings((recording) => recording.segmentCounts[label]),
      sumOverRecordings((recording) => (recording.labelDurations[label] > 0 ? 1 : 0)),
    ]) row.insertCell().textContent = value.toLocaleString('en');
    row.insertCell().appendChild(makeSwatch('bar')).style.width = fraction || '0';
  }
}

// Detail segments (speech-over-music and tone) are drawn in the bottom third of the canvas.
function drawTimeline({ recording, segments, details, firstElementChild: canvas }) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  const patterns = tiles.map((tile) => context.createPattern(tile, 'repeat'));
  const scale = canvas.clientWidth / recording.timelineLength;
  for (const [layerSegments, top] of [[segments, 0], [details, 20]]) {
    for (const { start, end, label } of layerSegments) {
      const width = Math.max((end - start) * scale + 0.5, eventLabels.has(label) ? 2 : 0);
      context.fillStyle = patterns[label];
      context.fillRect((start - recording.timelineStart) * scale, top, width, 30 - top);
    }
  }
}

function playRecording(recording, timeMs) {
  if (!recording.link) return; // A stream's audio is not stored.
  $('player').hidden = false;
  $('playing').textContent = `${recording.name}, from ${formatTime(timeMs)}` +
    (recording.track > 1 ? '. A browser plays the first audio track only.' : '');
  video.onloadedmetadata = () => {
    video.classList.toggle('picture', video.videoWidth > 0);
    video.currentTime = timeMs / 1000;
    video.play().catch(() => {}); // video.onerror reports the failure.
  };
  if (playingRecording === recording && video.readyState > 0) video.onloadedmetadata();
  else video.src = recording.link;
  playingRecording = recording;
}

// A lane is a timeline of the recording's classes, or of its events that have `eventLabel`.
function makeLane(recording, setReadout, { segments: ownSegments, details = [], eventLabel }) {
  const lane = $('lane').content.firstElementChild.cloneNode(true);
  const findElement = (name) => lane.querySelector(`.${name}`);
  const timeline =
    Object.assign(findElement('timeline'), { recording, segments: ownSegments, details });
  const segments = ownSegments.length > 0 ? ownSegments : details;
  if (eventLabel !== undefined) {
    lane.classList.add('event');
    Object.assign(findElement('lane-name'),
      { textContent: labels[eventLabel], title: labels[eventLabel] });
  }
  const formatSegment = ({ start, end, label, confidence }) =>
    `${labels[label]}, ${formatTime(start)} to ${formatTime(end)}, ${confidence}% confidence`;
  const getPointerTime = ({ clientX }) =>
    (recording.timelineLength * (clientX - timeline.getBoundingClientRect().left)) /
      timeline.clientWidth + recording.timelineStart;
  const findSegmentIndex = (timeMs) =>
    Math.max(segments.findLastIndex(({ start }) => start <= timeMs), 0);

  let selectedIndex = 0;
  const selectSegment = (index) => {
    selectedIndex = Math.min(Math.max(index, 0), segments.length - 1);
    const { start, end } = segments[selectedIndex];
    timeline.ariaValueNow = selectedIndex;
    timeline.ariaValueText = formatSegment(segments[selectedIndex]);
    findElement('choice').style.left =
      formatPercent(start - recording.timelineStart, recording.timelineLength);
    findElement('choice').style.width = formatPercent(end - start, recording.timelineLength);
  };
  const keyHandlers = new Map([
    ['ArrowLeft', () => selectSegment(selectedIndex - 1)],
    ['ArrowRight', () => selectSegment(selectedIndex + 1)],
    ['Home', () => selectSegment(0)],
    ['End', () => selectSegment(Infinity)],
    ['Enter', () => playRecording(recording, segments[selectedIndex].start)],
    [' ', () => (video.paused ? playRecording(recording, getResumeTime()) : video.pause())],
  ]);
  const getResumeTime = () =>
    (playingRecording === recording ? 1000 * video.currentTime : segments[selectedIndex].start);

  Object.assign(timeline, {
    ariaLabel: `${labels[eventLabel] ?? 'Segments'} of ${recording.name}`,
    ariaValueMax: segments.length - 1,
    onfocus: () => setReadout(timeline.ariaValueText),
    onblur: () => setReadout(),
    onmouseleave: () => setReadout(),
    onmousemove: (event) =>
      setReadout(formatSegment(segments[findSegmentIndex(getPointerTime(event))])),
    onclick: (event) => {
      selectSegment(findSegmentIndex(getPointerTime(event)));
      playRecording(recording, getPointerTime(event));
    },
    onkeydown: (event) => {
      if (!keyHandlers.has(event.key) || event.altKey) return;
      event.preventDefault();
      keyHandlers.get(event.key)();
      setReadout(timeline.ariaValueText);
    },
  });
  selectSegment(0);
  return lane;
}

function makeRow(recording) {
  const row = $('row').content.firstElementChild.cloneNode(true);
  const findElement = (name) => row.querySelector(`.${name}`);
  findElement('path').textContent = recording.name;
  findElement('note').textContent = recording.note;
  const [segments, details, events] =
    [recording.segments, recording.details, recording.events].map(unpackSegments);
  const presentLabels = labelOrder.filter((label) => recording.labelDurations[label] > 0);
  if (presentLabels.length === 0) return row;

  const formatLabelTotal = (label) => {
    if (eventLabels.has(label)) return `×${recording.segmentCounts[label]}`;
    return isAudioLabel(label)
      ? formatPercent(recording.labelDurations[label], recording.length)
      : formatTime(recording.labelDurations[label]);
  };
  const totals = presentLabels.map((label) => `${labels[label]} ${formatLabelTotal(label)}`);
  const setReadout = (text = totals.join(', ')) => {
    findElement('readout').textContent = text;
  };
  const lanes = presentLabels.filter((label) => eventLabels.has(label)).map((eventLabel) =>
    ({ segments: events.filter(({ label }) => label === eventLabel), eventLabel }));
  if (segments.length + details.length > 0) lanes.unshift({ segments, details });
  findElement('lanes').append(...lanes.map((lane) => makeLane(recording, setReadout, lane)));
  findElement('length').textContent = recording.link
    ? formatTime(recording.length)
    : `${formatTime(recording.timelineStart)} to ` +
      formatTime(recording.timelineStart + recording.timelineLength);
  setReadout();
  return row;
}

function drawTimelines() {
  document.querySelectorAll('.timeline').forEach(drawTimeline);
}

function renderPage(index) {
  pageIndex = index;
  const firstIndex = pageIndex * PAGE_SIZE;
  const rows = filteredRecordings.slice(firstIndex, firstIndex + PAGE_SIZE).map(makeRow);
  $('recordings').replaceChildren(...rows);
  drawTimelines();
  $('page').textContent = rows.length > 0
    ? `${firstIndex + 1} to ${firstIndex + rows.length} of ${filteredRecordings.length}`
    : 'Nothing matches';
  $('previous').disabled = pageIndex === 0;
  $('next').disabled = firstIndex + PAGE_SIZE >= filteredRecordings.length;
}

function changePage(offset) {
  renderPage(pageIndex + offset);
  $('controls').scrollIntoView();
  document.querySelector('.timeline')?.focus();
}

function applyFilterAndSort() {
  const text = foldCase($('text').value);
  const [, matchesFilter] = filters[$('having').selectedIndex];
  const [, getSortKey] = sortOrders[$('order').selectedIndex];
  filteredRecordings = recordings.filter(
    (recording) => matchesFilter(recording) && foldCase(recording.name).includes(text));
  filteredRecordings.sort((a, b) => getSortKey(b) - getSortKey(a));
  if ($('reversed').checked) filteredRecordings.reverse();
  renderTotals();
  renderPage(0);
}

let commonDirectory = recordings[0].path;
do {
  commonDirectory = commonDirectory.slice(0, commonDirectory.slice(0, -1).lastIndexOf('/') + 1);
} while (!recordings.every(({ path }) => path.startsWith(commonDirectory)));
for (const recording of recordings) {
  recording.name = recording.path.slice(commonDirectory.length);
  computeLabelTotals(recording);
}

const labelOrder = [...labels.keys()].sort(
  (a, b) => eventLabels.has(a) - eventLabels.has(b) || labels[a].localeCompare(labels[b]));
const formatMenuLabel = (label) => {
  const isAmbiguous = labels.indexOf(labels[label]) !== labels.lastIndexOf(labels[label]);
  return labels[label] + (isAmbiguous && eventLabels.has(label) ? ' (sound event)' : '');
};
const filters = [
  ['All recordings', () => true],
  ...labelOrder.map((label) =>
    [`With ${formatMenuLabel(label)}`, (recording) => recording.labelDurations[label] > 0]),
  ['With an error', (recording) => recording.note],
];
const sortOrders = [
  ['Path', () => 0],
  ['Length', (recording) => recording.length],
  ...labelOrder.flatMap((label) => [
    [`Time of ${formatMenuLabel(label)}`, (recording) => recording.labelDurations[label]],
    [`Fraction of ${formatMenuLabel(label)}`,
      (recording) => recording.labelDurations[label] / (recording.length || 1)],
  ]),
];
$('recordings').classList.toggle('has-events', eventLabels.size > 0);
document.querySelector('.hint').hidden = !recordings.some(({ link }) => link);
$('having').append(...filters.map(([name]) => new Option(name)));
$('order').append(...sortOrders.map(([name]) => new Option(name)));

$('controls').oninput = applyFilterAndSort;
$('controls').onsubmit = (event) => event.preventDefault();
$('previous').onclick = () => changePage(-1);
$('next').onclick = () => changePage(1);
window.onresize = drawTimelines;
video.onerror = () => {
  $('playing').textContent =
    `${playingRecording.name} has moved, or this browser cannot play its format.`;
};
video.ontimeupdate = () => {
  for (const playhead of document.querySelectorAll('.playhead')) {
    const { recording } = playhead.parentElement;
    playhead.hidden = recording !== playingRecording;
    playhead.style.left = formatPercent(1000 * video.currentTime, recording.length);
  }
};
applyFilterAndSort();
