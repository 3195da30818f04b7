"use strict";
// The paired comparison of any two trackers, from each one's bootstrap draws. It mirrors metrics/statistics.py.

const MOST_SEQUENCES = 10;

function floats(text) {
  return new Float32Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
}

function unpack(run) {
  return Object.fromEntries(Object.entries(run).map(([name, text]) => [name, floats(text)]));
}

function fixed(value, digits = 3) {
  return Number.isFinite(value) ? value.toFixed(digits) : "–";
}

function signed(value, digits) {
  return (value > 0 ? "+" : "") + fixed(value, digits);
}

function pairUp(pairing, measure, chosen) {
  const [a, b] = chosen.map((index) => unpack(measure.runs[index]));
  const draws = a.draws.map((draw, index) => draw - b.draws[index]).filter(Number.isFinite).sort();
  const outside = Math.floor(pairing.tail * draws.length);
  const [low, high] = pairing.sequences.length > 1 ? [draws[outside], draws.at(-1 - outside)] : [NaN, NaN];
  const side = low > pairing.noise ? 1 : high < -pairing.noise ? -1 : 0;
  return { a, b, low, high, difference: a.score[0] - b.score[0], winner: [1, null, 0][side * measure.sign + 1] };
}

function addRow(body, heading, texts) {
  const row = body.insertRow();
  Object.assign(row.appendChild(document.createElement("th")), { scope: "row", textContent: heading });
  for (const text of texts) row.insertCell().textContent = text;
  return row;
}

function showMeasures(section, pairing, pairs, names) {
  const body = section.querySelector(".measures tbody");
  body.replaceChildren();
  const reach = Math.max(...pairs.flatMap((pair) => [-pair.low, pair.high, 1e-9]).filter(Number.isFinite));
  pairs.forEach(({ a, b, low, high, difference, winner }, index) => {
    const verdict = winner === null ? "cannot be told apart" : `${names[winner]} is better`;
    const interval = Number.isFinite(low) ? `[${fixed(low)}, ${fixed(high)}]` : "–";
    const texts = [fixed(a.score[0]), fixed(b.score[0]), signed(difference), interval, "", verdict];
    const [whisker, last] = [...addRow(body, pairing.measures[index].title, texts).cells].slice(-2);
    last.className = "text";
    whisker.className = winner === null ? "whisker zeroed" : "whisker zeroed distinct";
    if (!Number.isFinite(low)) return;
    const bar = whisker.appendChild(document.createElement("span"));
    for (const [name, value] of Object.entries({ low, value: difference, high })) {
      bar.style.setProperty(`--${name}`, `${50 + (50 * value) / reach}%`);
    }
  });

  const [{ winner, difference }, { title }] = [pairs[0], pairing.measures[0]];
  const gap = `${fixed(Math.abs(difference))} in ${title}`;
  let verdict = `These sequences cannot tell them apart: a gap of ${gap} could come from the choice of videos.`;
  if (winner !== null) verdict = `${names[winner]} is better, by ${gap}. That is more than the choice of videos explains.`;
  if (pairing.sequences.length < 2) verdict = `One sequence cannot show whether a gap of ${gap} is real.`;
  section.querySelector(".verdict").textContent = verdict;
}

function showSequences(section, pairing, measure, { a, b }) {
  const effects = pairing.sequences.map((name, index) => ({ name, index, effect: a.parts[index] - b.parts[index] }));
  effects.sort((one, other) => Math.abs(other.effect) - Math.abs(one.effect));
  section.querySelectorAll(".gains").forEach((card, side) => {
    const gains = effects.filter(({ effect }) => effect * measure.sign * (side ? -1 : 1) > 1e-7);
    const body = card.querySelector("tbody");
    body.replaceChildren();
    for (const { name, index, effect } of gains.slice(0, MOST_SEQUENCES)) {
      const row = addRow(body, name, [fixed(a.each[index]), fixed(b.each[index]), signed(effect, 4)]);
      row.lastChild.className = "effect";
      row.lastChild.style.setProperty("--share", `${100 * Math.abs(effect / effects[0].effect)}%`);
      const page = pairing.pages[index];
      if (page) row.firstChild.replaceChildren(Object.assign(document.createElement("a"), { href: page, text: name }));
    }
    const total = gains.reduce((sum, { effect }) => sum + effect, 0);
    card.querySelector(".hint").textContent = `It gains on ${gains.length} of ${effects.length}: ${signed(total)} in all.`;
  });
}

for (const section of document.querySelectorAll("#pairing")) {
  const pairing = JSON.parse(section.querySelector("script").textContent);
  const [first, second, measure] = section.querySelectorAll("select");
  const show = () => {
    const names = { first: first.value, second: second.value };
    for (const slot of section.querySelectorAll("[data-name]")) slot.textContent = names[slot.dataset.name];
    const pairs = pairing.measures.map((each) => pairUp(pairing, each, [first.selectedIndex, second.selectedIndex]));
    showMeasures(section, pairing, pairs, Object.values(names));
    showSequences(section, pairing, pairing.measures[measure.selectedIndex], pairs[measure.selectedIndex]);
  };
  section.addEventListener("change", show);
  show();
}
