
function summaryReport({ result, figures: headlines, appFigures }) {
  const days = Object.entries(result.days).map(([label, value]) => ({ label, value }));
  const types = Object.entries(result.types).map(([label, value]) => ({ label, value }));
  return [
    figures(headlines),
    days.length ? panel("Events by day", timeChart("Events by day", days, "day")) : null,
    types.length ? panel("Events by type", barChart(types)) : null,
    appFigures.length ? figures(appFigures) : null,
  ];
}

function groupsReport({ result: { rows }, table, labels, keys, unique, measure, percentiles, ranking, span }) {
  if (!rows.length) return [panel("No events match")];
  // The top rows are only some of the periods, so they are not drawn over time.
  const timeKey = ranking ? -1 : keys.findIndex((key) => ["hour", "day", "week", "month"].includes(key));
  const name = (row, without) => labels[row].filter((_, key) => key !== without).join(" · ");

  /** `valueOf` gives null for a row that has no such figure. If `counts`, a period without a row has 0. */
  function chart(title, valueOf, { counts }) {
    const points = rows
      .map((row, index) => ({ label: timeKey < 0 ? name(index) : row.key[timeKey], series: name(index, timeKey), value: valueOf(row) }))
      .filter(({ value }) => value !== null);
    if (!points.length) return null;
    if (timeKey < 0) return panel(title, barChart(points, { inOrder: Boolean(ranking) }));
    return panel(title, keys.length > 1 ? lineChart(title, points, keys[timeKey], { counts, span }) : timeChart(title, points, keys[timeKey], span));
  }

  function percentileCharts() {
    const title = `Percentiles of ${measure}`;
    const points = rows
      .flatMap((row) => percentiles.map((rank) => ({ label: row.key[0], series: `p${rank}`, value: row.percentiles[rank] })))
      .filter(({ value }) => value !== null);
    if (!points.length) return [];
    if (!keys.length) return [panel(title, barChart(points.map(({ series, value }) => ({ label: series, value })), { inOrder: true }))];
    if (keys.length === 1 && timeKey === 0) return [panel(title, lineChart(title, points, keys[0], { counts: false }))];
    return percentiles.map((rank) => chart(`p${rank} of ${measure}`, (row) => row.percentiles[rank], { counts: false }));
  }

  if (!keys.length) return [figures(table.columns.map((column, index) => [column, table.rows[0][index] || "–"])), ...percentileCharts()];
  const charts = {
    count: chart("Events", (row) => row.count, { counts: true }),
    unique: unique && chart(`Unique ${unique}`, (row) => row.unique, { counts: true }),
    sum: measure && chart(`Sum of ${measure}`, (row) => row.sum, { counts: true }),
    mean: ranking === "mean" ? chart(`Mean of ${measure}`, (row) => row.mean, { counts: false }) : null,
  };
  return [...new Set([charts[ranking], ...percentileCharts(), ...Object.values(charts)]), tablePanel("Groups", table)];
}

function funnelBars(steps, table) {
  const share = (actors) => actors / (steps[0].actors || 1);
  const rows = steps.flatMap(({ type, actors }, index) => {
    const before = index ? steps[index - 1].actors : actors;
    const median = table.rows[index].at(-1);
    const detail = `${percent(actors, before)} went on, ${number(before - actors)} did not${median ? ` · median ${median}` : ""}`;
    return [
      index ? html("span", { class: "detail" }, `↓ ${detail}`) : null,
      html("span", { class: "label", title: type }, `${index + 1}. ${type}`),
      html("span", { class: "track" }, bar(0, share(before), "lost"), bar(0, share(actors))),
      html("span", { class: "value" }, number(actors)),
    ];
  });
  return html("div", { class: "bars funnel" }, rows);
}

const funnelFigures = (entered, finished) =>
  figures([["entered", number(entered)], ["finished", number(finished)], ["conversion", percent(finished, entered)]]);

function funnelReport({ result: { steps }, table }) {
  return [
    funnelFigures(steps[0].actors, steps.at(-1).actors),
    panel("Actors at each step", funnelBars(steps, table)),
    tablePanel("Steps", table),
  ];
}

function cohortGrid(cohorts, period, limit = 120) {
  const shown = cohorts.slice(0, limit);
  const offsets = shown[0].retained.slice(0, limit).map((_, offset) => offset);
  // Everyone is active in their first period, so the shades are spread over the later ones.
  const hottest = largest(shown.map(({ actors, retained }) => largest(retained.slice(1, limit)) / actors)) || 1;
  const cell = (count, offset, actors) => {
    const heat = Math.min(1, count / actors / hottest);
    const title = `${number(count)} of ${number(actors)}, ${offset} ${period}${offset === 1 ? "" : "s"} later`;
    const attributes = { class: heat > 0.68 ? "heat strong" : "heat", style: `--heat:${100 * heat}%`, title };
    return html("td", attributes, count === actors ? "100%" : percent(count, actors));
  };
  const row = ({ period: label, actors, retained }) =>
    html("tr", {}, html("th", {}, label), html("td", {}, number(actors)), retained.slice(0, limit).map((count, offset) => cell(count, offset, actors)));
  const rows = shown.flatMap((cohort, index) => {
    const empty = index ? periodsBetween(shown[index - 1].period, cohort.period, period) : [];
    return [...empty.map((label) => ({ period: label, actors: 0, retained: [] })), cohort].map(row);
  });
  const head = html("tr", {}, [period, "actors", ...offsets.map((offset) => `+${offset}`)].map((text) => html("th", {}, text)));
  return [
    scrolling(html("table", { class: "grid" }, head, rows)),
    shownOf(limit, cohorts.length, "cohorts"),
    shownOf(limit, cohorts[0].retained.length, `${period}s`),
  ];
}

/** The percentage who were active each period after their first, over the cohorts that are old enough to tell. */
function retentionCurve(cohorts) {
  return cohorts[0].retained.slice(0, 1000).map((_, offset) => {
    const oldEnough = cohorts.filter(({ retained }) => offset < retained.length);
    return (100 * sum(oldEnough.map(({ retained }) => retained[offset]))) / sum(oldEnough.map(({ actors }) => actors));
  });
}

function curvePanel(period, curves) {
  const title = `Actors still active, by ${period}s since their first`;
  return panel(title, curveChart(title, curves), note("Each point covers the cohorts that are old enough to have one."));
}

const actorsIn = (cohorts) => sum(cohorts.map(({ actors }) => actors));

function retentionReport({ result: { cohorts }, period }) {
  if (!cohorts.length) return [panel("No events with an actor match")];
  const percentages = retentionCurve(cohorts);
  return [
    figures([
      ["actors", number(actorsIn(cohorts))],
      ["cohorts", number(cohorts.length)],
      [`back the next ${period}`, percentages.length > 1 ? percent(percentages[1], 100) : "–"],
    ]),
    panel("Cohorts", cohortGrid(cohorts, period)),
    curvePanel(period, [{ percentages }]),
  ];
}

/** A funnel or a retention for each key. They are compared first, and the largest are then shown one by one. */
function breakdownReport({ result: { groups }, of, parts }, limit = 12) {
  if (!groups.length) return [panel("No events with an actor match")];
  const size = ({ steps, cohorts }) => (steps ? steps[0].actors : actorsIn(cohorts));
  const all = groups.map((group, index) => ({ ...group, ...parts[index], actors: size(group) })).sort((a, b) => b.actors - a.actors);
  const each = (draw) => [
    ...all.slice(0, limit).map((group) => panel(`${group.name} · ${number(group.actors)} ${group.actors === 1 ? "actor" : "actors"}`, draw(group))),
    shownOf(limit, all.length, "groups, the largest first"),
  ];
  if (of === "retention") {
    const { period } = parts[0].page;
    const curves = all.slice(0, 7).map(({ name, cohorts }) => ({ name, percentages: retentionCurve(cohorts) }));
    return [curvePanel(period, curves), ...each(({ cohorts }) => cohortGrid(cohorts, period))];
  }
  const rates = all.map(({ name, steps, actors }) => ({ label: name, value: steps.at(-1).actors / actors }));
  return [
    funnelFigures(sum(all.map(size)), sum(all.map(({ steps }) => steps.at(-1).actors))),
    panel("Conversion, the largest groups first", barChart(rates, { inOrder: true, format: (rate) => percent(rate, 1) })),
    ...each(({ steps, page }) => funnelBars(steps, page.table)),
  ];
}

function visitsReport({ result, figures: headlines, durations, events }) {
  if (!result.visits) return [panel("No events with an actor match")];
  const bars = ({ labels, counts }) => barChart(labels.map((label, index) => ({ label, value: counts[index] })), { inOrder: true });
  return [figures(headlines), panel("Visits by length", bars(durations)), panel("Visits by number of events", bars(events))];
}

function pathsReport({ result: { paths }, table, actors }) {
  if (!paths.length) return [panel("No paths")];
  return [
    figures([["actors", number(actors)], ["paths shown", number(paths.length)], ["on the commonest", percent(paths[0].actors, actors)]]),
    panel("Step by step", pathChart(paths), note("A box's height is its number of actors. The smallest are left out.")),
    tablePanel("Paths", table),
  ];
}

function fieldsReport({ result: { fields }, table }) {
  if (!fields.length) return [panel("No events with data or metadata match")];
  const counts = fields.map(({ field, count }) => ({ label: field, value: count }));
  return [tablePanel("Fields", table), panel("Events that have each field", barChart(counts))];
}

const page = JSON.parse(document.getElementById("data").textContent);
const reports = {
  summary: summaryReport, groups: groupsReport, funnel: funnelReport, retention: retentionReport,
  breakdown: breakdownReport, visits: visitsReport, paths: pathsReport, fields: fieldsReport,
};
document.title = document.getElementById("title").textContent = page.title;
document.getElementById("scope").textContent = page.scope;
fill(document.getElementById("report"), {}, reports[page.kind](page));
