
/** A bar between two fractions of its track. */
function bar(from, to, kind = "") {
  const [left, width] = [Math.min(from, to), Math.abs(to - from)];
  return html("i", { class: kind, style: `left:${100 * left}%;width:${width ? `max(2px,${100 * width}%)` : 0}` });
}

/** Horizontal bars for the largest of some {label, value} items, or for the first if they are in order. */
function barChart(items, { inOrder = false, format = number, limit = 30 } = {}) {
  const shown = (inOrder ? items : items.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value))).slice(0, limit);
  const values = shown.map((item) => item.value);
  const low = smallest(values);
  const place = (value) => (value - low) / (largest(values) - low || 1);
  const rows = shown.flatMap(({ label, value }) => [
    html("span", { class: "label", title: label }, label),
    html("span", { class: "track" }, bar(place(0), place(value))),
    html("span", { class: "value" }, format(value)),
  ]);
  return [html("div", { class: "bars" }, rows), shownOf(limit, items.length, inOrder ? "bars" : "bars, the largest first")];
}

/** An empty plot with round gridlines that cover `low` to `high`, and the scale to draw on it. */
function plot(description, low, high, { format = short, smallestStep = 0 } = {}) {
  const area = { left: 56, right: 1000, top: 10, bottom: 250 };
  const rough = Math.max((high - low || 1) / 5, smallestStep);
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const y = (value) => area.bottom - ((value / step - first) / (last - first)) * (area.bottom - area.top);
  const root = svg("svg", { viewBox: "0 0 1010 276", role: "img", "aria-label": description });
  for (let line = first; line <= last; line++) {
    const height = y(line * step);
    root.append(
      svg("line", { x1: area.left, x2: area.right, y1: height, y2: height }),
      svg("text", { x: area.left - 8, y: height + 4, "text-anchor": "end" }, format(line * step)),
    );
  }
  const label = (x, text) => root.append(svg("text", { x, y: area.bottom + 20, "text-anchor": "middle" }, text));
  return { root, y, label, left: area.left, width: area.right - area.left };
}

/** Numbers periods in a row and spells them again, so that those without events keep their room on the axis. */
function calendar(period) {
  if (period === "month") {
    return {
      number: (label) => 12 * Number(label.slice(0, -3)) + Number(label.slice(-2)) - 1,
      label: (number) => `${Math.floor(number / 12)}-${String((number % 12) + 1).padStart(2, "0")}`,
    };
  }
  const length = 3600e3 * { hour: 1, day: 24, week: 168 }[period];
  const monday = Date.UTC(1970, 0, 5);
  return {
    number: (label) => (Date.parse(period === "hour" ? `${label}:00Z` : label) - monday) / length,
    label: (number) => new Date(monday + number * length).toISOString().slice(0, period === "hour" ? 13 : 10),
  };
}

/** Names for the periods between two. A long run has one name for all. */
function periodsBetween(earlier, later, period) {
  const { number, label } = calendar(period);
  const [first, last] = [number(earlier) + 1, number(later) - 1];
  return last - first > 30 ? [`${label(first)} … ${label(last)}`] : Array.from({ length: last - first + 1 }, (_, at) => label(first + at));
}

/** The axis of a plot over time, from the first of some numbered periods to the last. */
function timeAxis({ label, left, width }, periods, numbers) {
  const [first, last] = [numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b))];
  const slot = width / (last - first + 1);
  const x = (at) => left + (at - first + 0.5) * slot;
  for (let at = first; x(at) < left + width - 35; at += Math.ceil(110 / slot)) label(x(at), periods.label(at));
  return { x, slot, first, last };
}

/** A plot that covers 0 and these values. */
function plotOf(description, values) {
  return plot(description, smallest(values), largest(values), { smallestStep: values.every(Number.isInteger) ? 1 : 0 });
}

const colour = (index) => `var(--series-${index})`;
const legend = (names) =>
  html("div", { class: "legend" }, names.map((name, index) => html("span", {}, html("i", { style: `background:${colour(index)}` }), name)));

/** Columns over time for {label, value} points. The axis also takes in the periods of `span`. */
function timeChart(description, points, period, span = []) {
  const periods = calendar(period);
  const area = plotOf(description, points.map(({ value }) => value));
  const { x, slot } = timeAxis(area, periods, [...points.map(({ label }) => label), ...span].map(periods.number));
  const width = Math.min(Math.max(slot * 0.8, 1), 90);
  for (const { label, value } of points) {
    const [from, to] = [area.y(0), area.y(value)];
    const box = { x: x(periods.number(label)) - width / 2, width, y: Math.min(from, to), height: Math.abs(to - from) };
    area.root.append(svg("rect", { ...box, fill: colour(0) }, svg("title", {}, `${label} · ${number(value)}`)));
  }
  return scrolling(area.root);
}

/** Draws one series through {x, y, tip, isApart} points. One with a tip gets a dot, and no line leads to one that is apart. */
function drawLine(root, points, index) {
  const steps = points.map(({ x, y, isApart }, at) => `${at && !isApart ? "L" : "M"}${x},${y}`);
  root.append(svg("path", { d: steps.join(""), stroke: colour(index) }));
  for (const { x, y, tip } of points.filter(({ tip }) => tip)) {
    root.append(svg("circle", { cx: x, cy: y, r: points.length > 60 ? 2 : 3.5, fill: colour(index) }, svg("title", {}, tip)));
  }
}

/** A line over time for each of the largest series of {label, series, value} points. If `counts`, no point means 0. */
function lineChart(description, points, period, { counts, limit = 7, span = [] }) {
  const periods = calendar(period);
  const all = new Map();
  for (const { label, series, value } of points) {
    if (!all.has(series)) all.set(series, new Map());
    all.get(series).set(periods.number(label), value);
  }
  const sizes = [...all].map(([name, values]) => ({ name, values, size: sum([...values.values()].map(Math.abs)) }));
  const shown = sizes.sort((a, b) => b.size - a.size).slice(0, limit);
  const area = plotOf(description, shown.flatMap(({ values }) => [...values.values()]));
  const { x, first, last } = timeAxis(area, periods, [...points.map(({ label }) => label), ...span].map(periods.number));
  shown.forEach(({ name, values }, index) => {
    // Zeros at both ends of an empty stretch draw all of it, however long it is.
    const around = counts ? [first, last, ...[...values.keys()].flatMap((at) => [at - 1, at + 1])] : [];
    const stops = [...new Set([...values.keys(), ...around])].filter((at) => at >= first && at <= last).sort((a, b) => a - b);
    const tip = (at) => values.has(at) && `${periods.label(at)} · ${name} · ${number(values.get(at))}`;
    const point = (at) => ({ x: x(at), y: area.y(values.get(at) ?? 0), tip: tip(at), isApart: !counts && !values.has(at - 1) });
    drawLine(area.root, stops.map(point), index);
  });
  return [scrolling(area.root), legend(shown.map(({ name }) => name)), shownOf(limit, all.size, "lines, the largest first")];
}

/** A line for each {name, percentages}, with a point for each period from 0. */
function curveChart(description, curves) {
  const { root, y, label, left, width } = plot(description, 0, 100, { format: (value) => `${value}%` });
  const length = largest(curves.map(({ percentages }) => percentages.length));
  const x = (offset) => left + ((offset + 0.5) * width) / length;
  for (let offset = 0; offset < length; offset += Math.ceil(length / 20)) label(x(offset), `+${offset}`);
  curves.forEach(({ name, percentages }, index) => {
    const tip = (value, offset) => [name, `+${offset}`, `${value.toFixed(1)}%`].filter(Boolean).join(" · ");
    drawLine(root, percentages.map((value, offset) => ({ x: x(offset), y: y(value), tip: tip(value, offset) })), index);
  });
  return [scrolling(root), curves[0].name ? legend(curves.map(({ name }) => name)) : null];
}

/** Paths as a tree from left to right. Each step is a box as tall as the share of the actors who took it. */
function pathChart(paths, limit = 6) {
  function branches(paths, depth, height) {
    if (depth === columns) return null;
    const byType = new Map();
    for (const path of paths.filter(({ types }) => depth < types.length)) {
      if (!byType.has(path.types[depth])) byType.set(path.types[depth], []);
      byType.get(path.types[depth]).push(path);
    }
    const actorsOn = (some) => sum(some.map(({ actors }) => actors));
    const steps = [...byType].map(([type, some]) => ({ type, some, actors: actorsOn(some) }));
    const scale = height / actorsOn(paths);
    const boxes = steps.sort((a, b) => b.actors - a.actors).filter(({ actors }) => actors * scale >= 2).map(({ type, some, actors }) => {
      const title = `${some[0].types.slice(0, depth + 1).join(" → ")} · ${number(actors)}`;
      const text = actors * scale >= 18 ? [html("b", {}, type), ` ${number(actors)}`] : [];
      const box = html("div", { class: "step", title, style: `--colour:${colour(shade(type))}` }, text);
      return html("div", { class: "branch", style: `height:${actors * scale}px` }, box, branches(some, depth + 1, actors * scale));
    });
    return html("div", { class: "branches", style: `flex:${columns - depth}` }, boxes);
  }
  const columns = Math.min(limit, largest(paths.map(({ types }) => types.length)));
  const types = [...new Set(paths.flatMap(({ types }) => types))].slice(0, 6);
  const shade = (type) => (types.includes(type) ? types.indexOf(type) : 6);
  return scrolling(html("div", { class: "paths" }, branches(paths, 0, 520)));
}
