// The sequence diagram of one cascade. An event's arrow runs from its sender to each server that answered it.
// One that nobody answered runs, dashed, to the outside, where observers hear it.
// Timers and effects have a lane each, which takes the requests for them and sends their outcomes.

const MESSAGE_PIXELS = 38;
const LANE_HEAD_PIXELS = 36;
const MESSAGES_SHOWN = 60;
const CHARACTER_PIXELS = 6.9;
const LONGEST_LANE_NAME = 28;
// A diagram shrinks to fit its panel, but no further than this. It then scrolls.
const LEAST_SCALE = 0.65;

/** Each lane is as wide as its name needs, and they share whatever room is left. */
function laneWidths(lanes, room) {
  const needed = lanes.map((name) => Math.min(name.length, LONGEST_LANE_NAME) * CHARACTER_PIXELS + 32);
  const spare = Math.max(0, room - sum(needed)) / lanes.length;
  return needed.map((pixels) => Math.floor(pixels + spare));
}

function laneShape(name, lane, x, laneWidth, height) {
  const label = shortened(name, LONGEST_LANE_NAME);
  return shape(
    "g",
    { class: "lane", style: `--lane: ${laneColour(lane)}` },
    shape("line", { x1: x, x2: x, y1: 28, y2: height }),
    shape("rect", { x: x - laneWidth / 2 + 4, y: 2, width: laneWidth - 8, height: 26, rx: 7 }),
    shape("text", { x, y: 19 }, label, shape("title", {}, name)),
  );
}

function arrowShapes(from, to, y) {
  const isLoop = from === to;
  const shaft = isLoop ? `M${from} ${y - 4}h22a4 4 0 0 1 0 8H${to + 3}` : `M${from} ${y}H${to}`;
  const tip = isLoop ? `${to + 3} ${y + 4}` : `${to} ${y}`;
  const back = to > from ? -6 : 6;
  return [
    shape("path", { class: "shaft", d: shaft }),
    shape("path", { d: `M${tip}m${back} -4l${-back} 4l${back} 4` }),
    shape("circle", { cx: from, cy: isLoop ? y - 4 : y, r: 3 }),
  ];
}

/** Leads from an event about a timer or an effect to the events before and after it about the same one. */
function workLinks(events, work, select) {
  if (!work) return [];
  function link(word, index) {
    if (index === null) return [];
    const button = element("button", "link", `#${events[index].position}`);
    button.title = events[index].type;
    button.onclick = () => select(index);
    return [` · ${word} `, button];
  }
  return [...link(`this ${work.kind} before:`, work.previous), ...link(`this ${work.kind} next:`, work.next)];
}

function drawCascade(session, current, select) {
  const { events, lanes, divergence } = session;
  const step = session.steps[events[current].step];
  const start = clamp(current - MESSAGES_SHOWN / 2, step.start, step.end - MESSAGES_SHOWN);
  const end = Math.min(step.end, start + MESSAGES_SHOWN);
  const cascade = events.slice(step.start, step.end);

  const panel = byId("diagram");
  const widths = laneWidths(lanes, panel.clientWidth - 20);
  const width = sum(widths) + 20;
  const scale = clamp(panel.clientWidth / width, LEAST_SCALE, 1);
  const topOf = (index) => LANE_HEAD_PIXELS + (index - start) * MESSAGE_PIXELS;
  const height = Math.max(topOf(end) + 6, (panel.clientHeight - 10) / scale);
  const xOf = (lane) => 10 + sum(widths.slice(0, lane)) + widths[lane] / 2;

  function message(index) {
    const event = events[index];
    const hearers = new Set(cascade.filter((other) => other.cause === index).map((other) => other.lane));
    if (event.work && event.cause !== null) hearers.add(event.work.lane);
    const targets = (hearers.size ? [...hearers] : [0]).map(xOf);
    const [from, top] = [xOf(event.lane), topOf(index)];
    const label = shortened(event.type, Math.floor((width - 30) / CHARACTER_PIXELS));
    const left = clamp(Math.min(from, ...targets) + 8, 14, width - 14 - label.length * CHARACTER_PIXELS);
    const group = shape(
      "g",
      { class: "message", style: `--lane: ${laneColour(event.lane)}` },
      shape("rect", { x: 8, y: top, width: width - 16, height: MESSAGE_PIXELS - 1, rx: 7 }),
      shape("text", { x: left, y: top + 15 }, label),
      ...targets.flatMap((to) => arrowShapes(from, to, top + 27)),
    );
    group.classList.toggle("unanswered", hearers.size === 0);
    group.classList.toggle("current", index === current);
    group.classList.toggle("diverged", index === divergence?.index);
    group.onmousedown = () => select(index);
    return group;
  }

  panel.replaceChildren(
    shape(
      "svg",
      { width: width * scale, height: height * scale, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Sequence diagram" },
      ...lanes.map((name, lane) => laneShape(name, lane, xOf(lane), widths[lane], height)),
      ...Array.from({ length: end - start }, (_, offset) => message(start + offset)),
    ),
  );
  reveal(panel, (topOf(current) - LANE_HEAD_PIXELS) * scale, (topOf(current) + MESSAGE_PIXELS) * scale);

  const answers = cascade.length > 1 ? `set off ${counted(cascade.length - 1, "event")}` : "set off nothing";
  const unreplayed = divergence && step.start > divergence.index ? " · after the divergence, so not replayed" : "";
  const note = `#${cascade[0].position} ${step.isFatal ? "never came to an end" : answers}${unreplayed}`;
  byId("cascade-note").replaceChildren(note, ...workLinks(events, events[current].work, select));
}
