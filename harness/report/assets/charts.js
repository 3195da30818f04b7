"use strict";
// Draws each chart's geometry (see drawing.py) at the size of the screen, for the trackers that the reader chose.

const SHAPES = { curves: 0.76, points: 0.76, radar: 0.88, timeline: 0.26 };

function svg(parent, tag, attributes, text) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

function pairs(flat) {
  return Array.from({ length: flat.length / 2 }, (_, index) => flat.slice(2 * index, 2 * index + 2));
}

function scale([low, high], from, to) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

function drawAxes(root, chart, area, x, y) {
  const { left, right, top, bottom } = area;
  for (const [at, text] of chart.x.ticks) {
    svg(root, "path", { class: "grid", d: `M${x(at)} ${top}V${bottom}` });
    svg(root, "text", { x: x(at), y: bottom + 13 }, text);
  }
  for (const [at, text] of chart.y.ticks) {
    svg(root, "path", { class: "grid", d: `M${left} ${y(at)}H${right}` });
    svg(root, "text", { class: "end", x: left - 6, y: y(at) }, text);
  }
  svg(root, "path", { class: "axis", d: `M${left} ${top}V${bottom}H${right}` });
  svg(root, "text", { class: "name", x: (left + right) / 2, y: bottom + 31 }, chart.x.label);
  svg(root, "text", { class: "name", transform: `translate(8 ${(top + bottom) / 2}) rotate(-90)` }, chart.y.label);
}

function drawChart(plot, chart) {
  const width = plot.clientWidth;
  const height = Math.max(200, Math.min(440, Math.round(width * SHAPES[chart.kind])));
  const side = chart.kind === "radar" && Math.max(0, width - height / SHAPES.radar) / 2;
  const area =
    chart.kind === "radar"
      ? { left: side, right: width - side, top: 0, bottom: height }
      : { left: 50, right: width - 12, top: 8, bottom: height - 40 };
  const x = scale(chart.x.limits, area.left, area.right);
  const y = scale(chart.y.limits, area.bottom, area.top);
  const path = (flat) => {
    let pen = "M";
    const steps = pairs(flat).map(([u, v]) => {
      const step = v === null ? "" : `${pen}${x(u).toFixed(1)} ${y(v).toFixed(1)}`;
      pen = v === null ? "M" : "L";
      return step;
    });
    return steps.join("");
  };

  plot.replaceChildren();
  const root = svg(plot, "svg", { class: chart.kind, viewBox: `0 0 ${width} ${height}`, "aria-hidden": true });
  if (chart.band) {
    const [from, to] = chart.band.map(x);
    svg(root, "rect", { class: "band", x: from, y: area.top, width: to - from, height: area.bottom - area.top });
  }
  if (chart.kind !== "radar") drawAxes(root, chart, area, x, y);
  for (const guide of chart.guides) svg(root, "path", { class: "grid", d: path(guide) });

  const size = chart.kind === "curves" || chart.kind === "radar" ? 0.8 : 1.35;
  for (const [tracker, line, marks] of [...chart.series].reverse()) {
    const group = svg(root, "g", { class: `t${tracker}`, "data-tracker": tracker });
    svg(group, "title", {}, plot.parentNode.querySelector(`li[data-tracker="${tracker}"]`).textContent.trim());
    for (const kind of ["stroke", "reach"]) svg(group, "path", { class: kind, d: path(line) });
    for (const [u, v] of pairs(marks)) {
      svg(group, "use", { href: `#m${tracker}`, transform: `translate(${x(u)} ${y(v)}) scale(${size})` });
    }
  }
  for (const [u, v, text] of chart.labels) {
    text.split("\n").forEach((line, index, lines) => {
      svg(root, "text", { class: "label", x: x(u), y: y(v) + 12 * (index - (lines.length - 1) / 2) }, line);
    });
  }
}

for (const figure of document.querySelectorAll("figure.chart")) {
  const plot = figure.querySelector(".plot");
  const chart = JSON.parse(figure.querySelector("script").textContent);
  let drawnAt = 0;
  const fit = () => {
    if (plot.clientWidth && plot.clientWidth !== drawnAt) drawChart(plot, chart);
    drawnAt = plot.clientWidth;
  };
  fit();
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(plot);

  const highlight = (tracker) => {
    for (const part of figure.querySelectorAll("[data-tracker]")) {
      part.classList.toggle("faint", tracker !== undefined && part.dataset.tracker !== tracker);
    }
  };
  figure.addEventListener("pointerover", (event) => highlight(event.target.closest("[data-tracker]")?.dataset.tracker));
  figure.addEventListener("mouseleave", () => highlight(undefined));
}
