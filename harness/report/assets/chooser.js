"use strict";
// Hides the trackers that the reader unticks, on every page of one leaderboard.

for (const chooser of document.querySelectorAll(".chooser")) {
  const boxes = [...chooser.querySelectorAll("input")];
  const sheet = document.head.appendChild(document.createElement("style"));
  const memory = `hidden:${location.pathname.replace(/(sequences\/)?[^/]*$/, "")}`;

  const apply = () => {
    const shown = boxes.filter((box) => box.checked);
    const hidden = boxes.filter((box) => !box.checked);
    sheet.textContent = hidden.map((box) => `[data-tracker="${box.value}"]{display:none!important}`).join("");
    chooser.querySelector("output").value = `${shown.length} of ${boxes.length}`;
    const command = chooser.querySelector(".command");
    command.hidden = !hidden.length || !shown.length;
    command.querySelector(".chosen").textContent = [...new Set(shown.map((box) => box.dataset.option))].join(" ");
  };
  // Browsers that block storage throw on touching it. The choice then lasts for this page only.
  const stored = () => {
    try {
      return sessionStorage;
    } catch {
      return {};
    }
  };
  const remembered = JSON.parse(stored()[memory] ?? "{}");
  const change = () => {
    for (const box of boxes) remembered[box.name] = box.checked;
    stored()[memory] = JSON.stringify(remembered);
    apply();
  };

  for (const box of boxes) if (Object.hasOwn(remembered, box.name)) box.checked = remembered[box.name];
  chooser.addEventListener("change", change);
  for (const button of chooser.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      for (const box of boxes) box.checked = box.dataset.groups.split(" ").includes(button.value);
      change();
    });
  }
  apply();
}
