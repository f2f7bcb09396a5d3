// Builds the page of `hostwarp profile --html`. Whatever comes from the data becomes a text node.
"use strict";

const { report, timeline, sources } = JSON.parse(document.getElementById("data").textContent);
const { device, kernels } = report;
const SECTOR_BYTES = 32;

// ---- Elements and numbers ----

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (text) => html("p", { class: "note" }, text);
const label = (x, y, anchor, text, more = {}) => svg("text", { x, y, "text-anchor": anchor, ...more }, text);

function show(id, ...children) {
  const element = document.getElementById(id);
  element.replaceChildren();
  fill(element, {}, children);
}

function table(heads, rows, attributes = {}) {
  const head = heads.map(([text, title = ""]) => html("th", { title }, text));
  return html("table", attributes, html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows));
}

const digits = (x) => String(Number(x.toPrecision(3)));
function scaled(x, units) {
  let unit = 0;
  for (; x >= 999.5 && unit + 1 < units.length; unit++) x /= 1000;
  return digits(x) + units[unit];
}
const count = (x) => (x < 1e6 ? x.toLocaleString("en") : scaled(x, ["", "k", "M", "G", "T", "P"]));
const bytes = (x) => scaled(x, [" B", " kB", " MB", " GB", " TB"]);
const seconds = (x) => scaled(x * 1e9, [" ns", " µs", " ms", " s"]);
const flopRate = (x) => scaled(x / 1e6, [" M", " G", " T", " P"]) + "FLOP/s";
const percent = (x) => (x == null ? "–" : `${Math.round(100 * x)}%`);
const shape = (dim) => (dim[1] * dim[2] === 1 ? `${dim[0]}` : `(${dim.slice(0, dim[2] > 1 ? 3 : 2)})`);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);

// Lines and launches leave out the counts that are zero.
const total = (counts, ...names) => sum(names.map((name) => counts[name] ?? 0));
const both = (counts, space, what) => total(counts, `${space}_load_${what}`, `${space}_store_${what}`);
const flops = (counts) => total(counts, "flops_f16", "flops_f32", "flops_f64", "flops_tensor");

// ---- The list of kernels ----

let chosen = kernels[0];

function choose(kernel) {
  chosen = kernel;
  document.querySelectorAll("#kernels tbody tr").forEach((row, i) => {
    row.classList.toggle("chosen", kernels[i] === kernel);
  });
  showRoofline();
  showKernel(kernel);
}

const advises = (kernel, kind) => kernel.advice.some((advice) => advice.kind === kind);
const flagged = (kernel, kind) => (advises(kernel, kind) ? { class: "bad" } : {});

function showKernels() {
  const heads = [["Kernel"], ["Launches"], ["Warp instructions"], ["Coalesced"], ["Bank conflicts"],
    ["Active lanes"], ["Occupancy"], ["Time bound"]];
  const rows = kernels.map((k) =>
    html("tr", { click: () => choose(k) },
      html("td", {}, html("button", { title: k.name }, k.short_name)),
      html("td", {}, count(k.launch_count)),
      html("td", {}, count(k.warp_instructions)),
      html("td", flagged(k, "coalescing"), percent(k.coalescing_efficiency)),
      html("td", flagged(k, "bank-conflicts"), count(both(k, "shared", "bank_conflicts"))),
      html("td", flagged(k, "divergence"), (k.mean_active_lanes ?? 0).toFixed(1)),
      html("td", flagged(k, "occupancy"), percent(k.theoretical_occupancy)),
      html("td", {}, `≥ ${seconds(k.roofline.time_lower_bound)}`)));
  show("kernels", kernels.length ? table(heads, rows) : note("No kernel ran to its end."));
}

// ---- The roofline ----

const isPlotted = (kernel) => kernel.arithmetic_intensity > 0;
const bestRate = (kernel) => flops(kernel) / kernel.roofline.time_lower_bound;

function showRoofline() {
  const [width, height, left, right, top, bottom] = [420, 230, 88, 414, 8, 192];
  const plotted = kernels.filter(isPlotted);
  const peaks = device.flops_per_second;
  const precision = chosen?.roofline.precision ?? "f32";
  const peak = peaks[precision];
  const intensities = [0.1, (3 * peak) / device.dram_bytes_per_second, ...plotted.map((k) => k.arithmetic_intensity)];
  const [x0, x1] = [Math.floor(Math.log10(least(intensities))), Math.ceil(Math.log10(most(intensities)))];
  const rates = [10 ** x0 * device.dram_bytes_per_second, 1.8 * peak, ...plotted.map(bestRate)];
  const [y0, y1] = [Math.floor(Math.log10(least(rates))), Math.log10(most(rates)) + 0.1];
  const x = (intensity) => left + ((Math.log10(intensity) - x0) / (x1 - x0)) * (right - left);
  const y = (rate) => bottom - ((Math.log10(rate) - y0) / (y1 - y0)) * (bottom - top);
  const roof = (bandwidth, style) => {
    const corners = [10 ** x0, Math.max(peak / bandwidth, 10 ** x0), 10 ** x1];
    return svg("polyline", { class: style, points: corners.map((i) => [x(i), y(Math.min(peak, i * bandwidth))]).join(" ") });
  };

  const parts = [];
  for (let power = x0; power <= x1; power += Math.ceil((x1 - x0) / 7)) {
    const at = x(10 ** power);
    parts.push(svg("line", { class: "grid", x1: at, x2: at, y1: top, y2: bottom }),
      label(at, bottom + 16, power === x1 ? "end" : "middle", digits(10 ** power)));
  }
  for (let power = y0; power <= y1; power++) {
    const at = y(10 ** power);
    parts.push(svg("line", { class: "grid", x1: left, x2: right, y1: at, y2: at }),
      label(left - 6, at + 4, "end", flopRate(10 ** power)));
  }
  parts.push(roof(device.l1_bytes_per_second, "other"), roof(device.dram_bytes_per_second, "roof"),
    label(right, y(peak) - 6, "end", `${precision} peak, ${flopRate(peak)}`),
    label((left + right) / 2, height - 4, "middle", "flops for each byte of global memory"));
  for (const k of [...plotted].sort((a, b) => (a === chosen) - (b === chosen))) {
    const [cx, cy] = [x(k.arithmetic_intensity), y(bestRate(k))];
    const title = `${k.short_name}: ${digits(k.arithmetic_intensity)} flops a byte, at most ${flopRate(bestRate(k))}`;
    parts.push(svg("circle", { class: k === chosen ? "point chosen" : "point", cx, cy, r: 5, click: () => choose(k) },
      svg("title", {}, title)));
    const side = cx < (left + 2 * right) / 3 ? 1 : -1;
    if (k === chosen || plotted.length <= 2)
      parts.push(label(cx + 8 * side, cy + 16, side > 0 ? "start" : "end", k.short_name, k === chosen ? { class: "chosen" } : {}));
  }
  show("roofline", svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline" }, parts),
    note(`A point is the most that a kernel can reach if its sectors come from DRAM (${bytes(device.dram_bytes_per_second)}/s). ` +
      "Caches can lift it towards the dashed roof. " +
      (chosen && !isPlotted(chosen) ? `${chosen.short_name} lacks flops or global bytes, so it has no point.` : "")));
}

// ---- One kernel ----

function tiles(k) {
  const tile = (title, value, detail, kind) =>
    html("div", { class: "tile" }, html("span", {}, title), html("strong", flagged(k, kind), value), html("span", {}, detail));
  const { roofline, occupancy } = k;
  const cached = roofline.time_lower_bound_if_cached;
  const sectors = both(k, "global", "sectors");
  return html("div", { class: "tiles" },
    tile("Coalesced", percent(k.coalescing_efficiency),
      `${count(both(k, "global", "requests"))} global requests for ${count(sectors)} sectors, ${bytes(sectors * SECTOR_BYTES)}`, "coalescing"),
    tile("Bank conflicts", count(both(k, "shared", "bank_conflicts")),
      `in ${count(both(k, "shared", "requests"))} requests to shared memory`, "bank-conflicts"),
    tile("Active lanes", `${digits(k.mean_active_lanes ?? 0)} of 32`,
      `${count(k.divergent_branches)} of ${count(k.branches)} branches diverge`, "divergence"),
    tile("Flops a byte", k.arithmetic_intensity == null ? "–" : digits(k.arithmetic_intensity),
      `${count(flops(k))} flops; the ${roofline.precision} ridge is at ${digits(roofline.ridge)}`, "reuse"),
    tile("Theoretical occupancy", (k.registers_per_thread ? "" : "≤ ") + percent(k.theoretical_occupancy),
      `limited by ${occupancy.limited_by.join(" and ")}`, "occupancy"),
    tile("Lower bound on time", seconds(roofline.time_lower_bound),
      `set by ${roofline.bound_by}` + (cached < roofline.time_lower_bound ? `; ${seconds(cached)} if cached` : "")));
}

function adviceBox({ message, hint }) {
  return html("div", { class: "advice" }, html("strong", {}, message[0].toUpperCase() + message.slice(1)), hint);
}

// A column shows `text`, or else `value`, on a bar for `value`. It is left out if that is always 0.
const COLUMNS = [
  { head: "Warp instructions", help: "PTX instructions, counted once for a warp", value: (l) => total(l, "warp_instructions") },
  { head: "Active lanes", help: "The mean, of 32. The bar is the lanes that were idle.", waste: true,
    value: (l) => 32 * total(l, "warp_instructions") - total(l, "thread_instructions"), text: (l) => digits(l.mean_active_lanes) },
  { head: "Divergent branches", help: "Branches at which a warp's lanes went different ways", waste: true,
    value: (l) => total(l, "divergent_branches") },
  { head: "Global sectors", help: "32-byte pieces of global memory",
    value: (l) => both(l, "global", "sectors") + total(l, "global_atomic_sectors") },
  { head: "Sectors a request", help: "Touched / needed. The bar is the needless ones.", waste: true,
    value: (l) => both(l, "global", "sectors") - both(l, "global", "ideal_sectors"),
    text: (l) => ["sectors", "ideal_sectors"].map((what) => digits(both(l, "global", what) / both(l, "global", "requests"))).join(" / ") },
  { head: "Shared requests", help: "Loads and stores of shared memory", value: (l) => both(l, "shared", "requests") },
  { head: "Bank conflicts", help: "Wavefronts beyond the ideal", waste: true, value: (l) => both(l, "shared", "bank_conflicts") },
  { head: "Local bytes", help: "Loaded from and stored to local memory", waste: true, value: (l) => both(l, "local", "bytes") },
  { head: "Atomics", help: "Requests, in global and shared memory",
    value: (l) => total(l, "global_atomic_requests", "shared_atomic_requests") },
  { head: "Barriers", help: "Counted once for each warp", value: (l) => total(l, "barriers") },
  { head: "Flops", help: "An fma is two", value: flops },
];

// The numbers of the lines to show: those that ran, and their neighbours.
function linesAround(file, lines) {
  const near = lines.flatMap(({ line }) => [-2, -1, 0, 1, 2].map((offset) => line + offset)
    .filter((number) => number === line || number in (sources[file] ?? {})));
  return [...new Set(near)].sort((a, b) => a - b);
}

function sourceTable(k) {
  const columns = COLUMNS.map((column) => ({ ...column, most: most(k.lines.map(column.value)) })).filter((c) => c.most > 0);
  const across = (style, ...content) => html("tr", {}, html("td", { class: style, colspan: columns.length + 2 }, content));
  const cell = (column, line) => {
    const value = line ? column.value(line) : 0;
    const style = `--share: ${(100 * value) / column.most}%; --fill: var(${column.waste ? "--waste" : "--bar"})`;
    return html("td", { class: "heat", style }, value > 0 && (column.text?.(line) ?? count(value)));
  };
  const rows = [];
  for (const file of new Set(k.lines.map((line) => line.file))) {
    const lines = k.lines.filter((line) => line.file === file);
    const byNumber = new Map(lines.map((line) => [line.line, line]));
    const missing = file && !Object.keys(sources[file] ?? {}).length;
    rows.push(across("file", file || "PTX. Build with -lineinfo to see the source.", missing && " (could not be read)"));
    linesAround(file, lines).forEach((number, i, numbers) => {
      const line = byNumber.get(number);
      if (file && i > 0 && number > numbers[i - 1] + 1) rows.push(across("gap", "⋮"));
      rows.push(html("tr", {}, html("td", { class: "number" }, `${number}`),
        html("td", { class: line ? "text" : "text idle" }, line?.ptx ?? sources[file]?.[number]),
        columns.map((column) => cell(column, line))));
      const advice = k.advice.filter((a) => a.file === file && a.line === number);
      if (advice.length) rows.push(across("", advice.map(adviceBox)));
    });
  }
  return html("div", { class: "wide" }, table([["Line"], [""], ...columns.map((c) => [c.head, c.help])], rows, { class: "source" }));
}

function occupancyChart(k) {
  const [width, height, left, top, bottom] = [700, 160, 44, 8, 124];
  const sizes = k.occupancy.by_block_size;
  const step = (width - left - 8) / 32;
  const y = (fraction) => bottom - fraction * (bottom - top);
  const parts = [0, 0.5, 1].map((f) => [svg("line", { class: "grid", x1: left, x2: width, y1: y(f), y2: y(f) }),
    label(left - 6, y(f) + 4, "end", percent(f))]);
  sizes.forEach((size, i) => {
    const style = Math.ceil(k.occupancy.threads / 32) === i + 1 ? "chosen" : "column";
    parts.push(svg("rect", { class: style, x: left + i * step + 1, width: step - 2, y: y(size.occupancy), height: bottom - y(size.occupancy) },
      svg("title", {}, `${size.threads} threads: ${percent(size.occupancy)}, limited by ${size.limited_by.join(" and ")}`)));
    if (i === 0 || i % 4 === 3) parts.push(label(left + (i + 0.5) * step, bottom + 15, "middle", `${size.threads}`));
  });
  parts.push(label((left + width) / 2, height - 3, "middle", "threads in a block"));
  const allowed = Object.entries(k.occupancy.blocks_allowed_by).map(([limit, blocks]) => `${limit} ${blocks}`);
  const registers = k.registers_per_thread
    ? `${k.registers_per_thread} registers a thread (from ${k.registers_from})` : "Registers unknown";
  return [svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Occupancy by block size" }, parts),
    note(`${registers}, ${count(k.occupancy.shared_bytes)} bytes of shared memory a block. ` +
      `Blocks that an SM has room for, by each limit: ${allowed.join(", ")}.`)];
}

function mixTable(k) {
  const kinds = Object.entries(k.instruction_mix).filter(([, n]) => n > 0).sort((a, b) => b[1] - a[1]);
  return html("table", { class: "mix" }, kinds.map(([kind, n]) =>
    html("tr", {}, html("td", {}, kind), html("td", { style: `--share: ${(100 * n) / kinds[0][1]}%` }),
      html("td", {}, percent(n / k.warp_instructions)))));
}

function launchTable(k) {
  const heads = [["Launch"], ["Grid"], ["Block"], ["Warp instructions"], ["Global sectors"], ["Coalesced"],
    ["Bank conflicts"], ["Divergent branches"], ["Flops"], ["Occupancy"]];
  const rows = k.launches.map((l, i) => html("tr", {}, [
    `${i + 1}${l.from_device ? ", by a kernel" : ""}${l.failed ? ", ended early" : ""}`, shape(l.grid), shape(l.block),
    count(total(l, "warp_instructions")), count(both(l, "global", "sectors")), percent(l.coalescing_efficiency),
    count(both(l, "shared", "bank_conflicts")), count(total(l, "divergent_branches")), count(flops(l)),
    percent(l.theoretical_occupancy)].map((text) => html("td", {}, text))));
  const title = rows.length < k.launch_count ? `The first ${count(rows.length)} launches` : "Each launch";
  return html("details", {}, html("summary", {}, title), html("div", { class: "scroll" }, table(heads, rows)));
}

function showKernel(k) {
  show("kernel",
    html("h2", {}, `${k.short_name} <<<${shape(k.grid)}, ${shape(k.block)}>>>`),
    k.name !== k.short_name && html("p", { class: "note signature" }, k.name),
    k.launch_count > 1 && note(`Counts are the sum of ${count(k.launch_count)} launches.`),
    k.failed_launches > 0 && note(`Launches that ended early: ${count(k.failed_launches)}.`),
    k.unmeasured_requests > 0 &&
      note(`The bytes of ${count(k.unmeasured_requests)} requests to textures, surfaces or bulk copies are not measured.`),
    tiles(k), k.advice.filter((advice) => !advice.line).map(adviceBox),
    html("h3", {}, "Source"), sourceTable(k),
    html("div", { class: "pair" },
      html("div", {}, html("h3", {}, "Occupancy by block size"), occupancyChart(k)),
      html("div", {}, html("h3", {}, "Instruction mix"), mixTable(k))),
    launchTable(k));
}

// ---- The timeline ----

const endOf = (event) => event.ts + (event.dur ?? 0);

// Each track gets rows, and each event the first of them that is free.
function layOutTracks() {
  const MOST_ROWS = 8;
  const tracks = new Map(timeline.events.filter((e) => e.ph === "M").map((e) => [e.tid, { name: e.args.name, pid: e.pid, rows: [] }]));
  const events = timeline.events.filter((e) => e.ph !== "M").sort((a, b) => a.ts - b.ts || endOf(b) - endOf(a));
  for (const event of events) {
    const { rows } = tracks.get(event.tid);
    const row = rows.find((r) => endOf(r.at(-1)) <= event.ts) ?? rows[MOST_ROWS - 1];
    if (row) row.push(event);
    else rows.push([event]);
  }
  const onDevice = (track) => track.name.startsWith("GPU");
  const used = [...tracks.values()].filter((track) => track.rows.length);
  used.sort((a, b) => a.pid - b.pid || onDevice(a) - onDevice(b) || a.name.localeCompare(b.name, "en", { numeric: true }));
  return { tracks: used, events };
}

// Events that would fall on a pixel that is painted already are left out.
function drawRow(row, x, top, width) {
  const parts = [];
  let painted = -1;
  for (const event of row) {
    const [from, to] = [Math.max(x(event.ts), 0), Math.min(x(endOf(event)), width)];
    if (to < 0 || from > width || to < painted) continue;
    const length = Math.max(to - from - 0.5, 1.5);
    const details = Object.entries(event.args ?? {}).map(([name, value]) => `\n${name}: ${value}`).join("");
    const kernel = event.cat === "kernel" && kernels.find((k) => k.name === event.args.kernel);
    parts.push(svg("rect", { class: event.cat, x: from, y: top, width: length, height: 17, rx: 2, click: () => kernel && choose(kernel) },
      svg("title", {}, `${event.name}\n${seconds((event.dur ?? 0) / 1e6)} on the CPU${details}`)));
    if (length > 30) parts.push(label(from + 4, top + 13, "start", event.name.slice(0, (length - 6) / 6.5), { class: "label" }));
    painted = from + length;
  }
  return parts;
}

function drawTimeline(tracks, [begin, end], origin, left, width) {
  const x = (time) => ((time - begin) / (end - begin)) * width;
  const several = tracks.some((track) => track.pid !== tracks[0].pid);
  const [names, bars] = [[], []];
  let top = 20;
  tracks.forEach((track, i) => {
    if (several && track.pid !== tracks[i - 1]?.pid) {
      names.push(label(0, top + 13, "start", `process ${track.pid}`, { class: "chosen" }));
      top += 19;
    }
    names.push(svg("text", { x: 0, y: top + 13 }, track.name.slice(0, left / 6.8), svg("title", {}, track.name)));
    for (const row of track.rows) {
      bars.push(drawRow(row, x, top, width));
      top += 19;
    }
    top += 4;
  });
  const decade = 10 ** Math.floor(Math.log10((end - begin) / 4));
  const step = decade * [1, 2, 5, 10].find((factor) => (end - begin) / (decade * factor) <= width / 110 || factor === 10);
  const ticks = [];
  for (let n = Math.ceil((begin - origin) / step); origin + n * step < end; n++) {
    const at = x(origin + n * step);
    ticks.push(svg("line", { class: "grid", x1: at, x2: at, y1: 0, y2: top }),
      at < width - 60 && label(at + 4, 12, "start", `${Number(((n * step) / 1000).toPrecision(9))} ms`));
  }
  return { height: top, parts: [names, svg("g", { transform: `translate(${left})` }, ticks, bars)] };
}

function showTimeline() {
  const { tracks, events } = layOutTracks();
  if (!events.length) return show("timeline", note("Nothing was recorded."));
  const whole = [events[0].ts, most(events.map(endOf)) + 1];
  const picture = svg("svg", { role: "img", "aria-label": "Timeline" });
  const left = () => Math.min(230, picture.clientWidth / 3);
  const width = () => picture.clientWidth - left();
  let view = whole;
  const look = (begin, length) => {
    length = Math.min(Math.max(length, 1), whole[1] - whole[0]);
    begin = Math.min(Math.max(begin, whole[0]), whole[1] - length);
    view = [begin, begin + length];
    const { height, parts } = drawTimeline(tracks, view, whole[0], left(), width());
    picture.replaceChildren();
    fill(picture, { height }, parts);
  };
  const length = () => view[1] - view[0];
  const zoom = (factor, at = 0.5) => look(view[0] + at * length() * (1 - factor), length() * factor);
  fill(picture, {
    wheel: (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      zoom(event.deltaY > 0 ? 1.25 : 0.8, (event.clientX - picture.getBoundingClientRect().left - left()) / width());
    },
    pointermove: (event) => event.buttons && event.movementX && look(view[0] - (event.movementX / width()) * length(), length()),
  }, []);
  show("timeline",
    html("button", { click: () => zoom(0.5) }, "Zoom in"), html("button", { click: () => zoom(2) }, "Zoom out"),
    html("button", { click: () => look(0, Infinity) }, "Show all"), picture,
    note("Drag to move, and turn the wheel with Ctrl to zoom. The order is real, but these times are the CPU's: " +
      "they predict no GPU's, and a kernel that is not in the cache starts in the slower interpreter." +
      (timeline.left_out ? ` ${count(timeline.left_out)} more events are only in --timeline.` : "")));
  window.addEventListener("resize", () => zoom(1));
  zoom(1);
}

// ---- The page ----

show("command", report.command.join(" "));
show("about", `Counted from PTX for the ${device.name}. Time bounds are limits, not predictions.`,
  report.unfinished_launches > 0 &&
    html("span", { class: "bad" }, ` Launches that had not ended with the program are left out: ${report.unfinished_launches}.`),
  report.exit_status !== 0 && html("span", { class: "bad" }, ` The program ended with status ${report.exit_status}.`));
showKernels();
if (chosen) choose(chosen);
else for (const id of ["kernel", "roofline"]) document.getElementById(id).closest("section").remove();
showTimeline();
