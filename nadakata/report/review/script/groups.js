// The groups of `score --by`: a click shows one's recordings.

const GROUPS_AT_ONCE = 300;

function showGroups(on) {
  if (!job.by) return;
  if (on) pause();
  $("groups").hidden = !on;
  $("work").hidden = $("tools").hidden = on;
  $("groups-tab").setAttribute("aria-pressed", String(on));
  $("rows-tab").setAttribute("aria-pressed", String(!on));
  if (on) return $("group-rows").childElementCount || drawMoreGroups();
  drawList();
  if (current.row) layOutDetail();
}

function openGroup(group, row, finding = "") {
  showGroups(false);
  setFilters({ ...NO_FILTERS, column: job.by.column, value: `=${valueKey(group.name)}`, finding });
  applyFilters();
  select(row ?? shown[0]);
  $("list").focus();
}

function drawMoreGroups() {
  const drawn = $("group-rows").childElementCount;
  const { groups, scale } = job.by,
    place = (value) => 100 * clamp((value - scale[0]) / (scale[1] - scale[0] || 1), 0, 1);
  const amount = (value) =>
    value == null ? "–" : job.classes ? `${(100 * value).toFixed(scale[1] <= 0.2 ? 1 : 0)}%` : figure(value);
  const lines = groups.slice(drawn, drawn + GROUPS_AT_ONCE).map((group) => {
    const { value, low, high } = group;
    const range =
      low != null && html("span", { style: `left: ${place(low)}%; right: ${100 - place(high)}%` });
    const dot = value != null && html("i", { style: `left: ${place(value)}%` });
    const worst = group.worst.map((at) => {
      const row = rows[at],
        onclick = (event) => (event.stopPropagation(), openGroup(group, row));
      return html("button", { class: "link", onclick }, html("bdi", {}, row.name), ` ${figure(row.score)}`);
    });
    return html(
      "tr",
      { onclick: () => openGroup(group) },
      html("th", { scope: "row" }, html("button", { class: "link name" }, group.name ?? "(empty)")),
      html(
        "td",
        {},
        group.flagged != null && `${group.flagged.toLocaleString("en")} of `,
        group.scored.toLocaleString("en"),
      ),
      html("td", {}, html("b", {}, amount(value))),
      html("td", {}, low == null ? "too few" : `${amount(low)} to ${amount(high)}`),
      html("td", { class: "wide" }, html("span", { class: "interval" }, range, dot)),
      html("td", { class: "text worst" }, worst),
      job.outcomes.length > 0 && html("td", { class: "text worst outcomes" }, outcomeLinks(group)),
    );
  });
  $("group-rows").append(...lines);
  const left = groups.length - drawn - lines.length;
  fill($("more-groups"), `Show more (${left.toLocaleString("en")} left)`).hidden = !left;
  fill(
    $("group-scale"),
    scale.map((value) => html("span", {}, amount(value))),
  );
}
