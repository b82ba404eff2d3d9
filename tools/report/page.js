// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Draws the data that html.c writes. Names only ever become text nodes, never markup.

/**
 * @typedef {"count" | "bytes" | "ns"} Unit
 * @typedef {{start: number, end: number, partial: boolean, time_hist: number[][]} & Record<string, any>} Point
 * @typedef {string | [text: string, value: number]} Cell
 * @typedef {[name: string, weights: number[], ...children: any[]]} FlameNode
 * @typedef {{span: string, elapsed: string, host: string, health: ?string, notes: {kind: string, text: string}[]}} Side
 * @typedef {{key: string, name: string, extent_bytes: number, cells: number[]}} HeatMap
 * @typedef {{name: string, key_count: number, current: Side, points: Point[], rows: Cell[][], row_count: number,
 *   flame: FlameNode, heat_maps: HeatMap[], baseline?: Side, comparison?: string[][], change_count?: number}} Tally
 * @typedef {{x: (time: number) => number, y: (value: number) => number}} Scales
 */

/** @type {{zone: string, zone_offset_ms: number, tallies: Tally[]}} */
const data = JSON.parse(document.getElementById("data").textContent);

const CHART_HEIGHT = 170;
const MARGIN = { left: 62, right: 10, top: 8, bottom: 22 };
const FRAME_HEIGHT = 22;
const DAY_MS = 86400e3;
const TIME_STEPS_MS = [0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400].map((seconds) => seconds * 1000);
const UNITS = {
	count: [["", 1000], ["k", 1000], ["M", 1000], ["G"]],
	bytes: [["B", 1024], ["KiB", 1024], ["MiB", 1024], ["GiB", 1024], ["TiB"]],
	ns: [["ns", 1000], ["us", 1000], ["ms", 1000], ["s", 60], ["m", 60], ["h"]],
};

/** Each is called once the page is laid out, and again when its width changes. @type {(() => void)[]} */
const redraws = [];

/** @param {string} tag @param {object} attributes @param {...(Node | string)} children @returns {Element} */
function createElement(tag, attributes = {}, ...children) {
	const element = ["svg", "path", "rect", "line", "text"].includes(tag)
		? document.createElementNS("http://www.w3.org/2000/svg", tag)
		: document.createElement(tag);

	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, value);
	element.append(...children);
	return element;
}

/** @param {string} title @param {boolean} isWide @param {...Node} children @returns {Element} */
function createCard(title, isWide, ...children) {
	return createElement("div", { class: isWide ? "card wide" : "card" }, createElement("h3", {}, title), ...children);
}

/** @param {number} value @param {Unit} unit @returns {string} */
function formatValue(value, unit) {
	for (const [suffix, step] of UNITS[unit]) {
		if (!step || value < step)
			return Number(value.toPrecision(3)) + suffix;
		value /= step;
	}
}

/** @param {number} time @param {number} from @param {number} to @returns {string} that part of "2027-01-02 15:00:00.000" */
function formatTime(time, from = 0, to = 19) {
	return new Date(time + data.zone_offset_ms).toISOString().replace("T", " ").slice(from, to);
}

/** @param {Element} svg @param {number} start @param {number} end @param {Scales} scales @param {number} width */
function drawTimeAxis(svg, start, end, { x }, width) {
	const leastStep = (end - start) / Math.max(1, width / 80);
	const step = TIME_STEPS_MS.find((candidate) => candidate >= leastStep) ?? Math.ceil(leastStep / DAY_MS) * DAY_MS;
	const first = Math.ceil((start + data.zone_offset_ms) / step) * step - data.zone_offset_ms;

	for (let time = first; time <= end; time += step) {
		const isMidnight = (time + data.zone_offset_ms) % DAY_MS === 0;
		const label = isMidnight ? formatTime(time, 5, 10) : formatTime(time, 11, step < 1000 ? 21 : step < 60e3 ? 19 : 16);

		svg.append(createElement("text", { x: x(time), y: CHART_HEIGHT - 4, "text-anchor": x(time) > width - 30 ? "end" : "middle" }, label));
	}
}

/** Shades the gaps, and underlines partial intervals. @param {Element} svg @param {Point[]} points @param {Scales} scales */
function drawCoverage(svg, points, { x }) {
	const bottom = CHART_HEIGHT - MARGIN.bottom;

	points.forEach((point, index) => {
		const previousEnd = points[index - 1]?.end ?? point.start;

		if (point.start > previousEnd)
			svg.append(createElement("rect", { class: "gap", x: x(previousEnd), y: MARGIN.top, width: Math.max(1, x(point.start) - x(previousEnd)), height: bottom - MARGIN.top }));
		if (point.partial)
			svg.append(createElement("rect", { class: "partial", x: x(point.start), y: bottom + 1, width: Math.max(2, x(point.end) - x(point.start)), height: 3 }));
	});
}

/**
 * Times get a logarithmic scale, and rates a linear one from 0.
 * @param {number} min @param {number} max @param {Unit} unit
 * @returns {{ticks: number[], getShare: (value: number) => number}}
 */
function createValueScale(min, max, unit) {
	if (unit === "ns") {
		const low = Math.floor(Math.log10(Math.max(min, 1)));
		const high = Math.max(low + 1, Math.ceil(Math.log10(max)));
		const ticks = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));

		return { ticks, getShare: (value) => Math.max(0, Math.log10(Math.max(value, 1)) - low) / (high - low) };
	}
	const least = (max || 1) / 4;
	const decade = 10 ** Math.floor(Math.log10(least));
	const step = unit === "bytes" ? 2 ** Math.ceil(Math.log2(least)) : decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
	const ticks = Array.from({ length: Math.ceil((max || 1) / step) + 1 }, (_, index) => index * step);

	return { ticks, getShare: (value) => value / ticks.at(-1) };
}

/**
 * @param {string} title @param {Point[]} points @param {Unit} unit @param {number[]} values that must fit
 * @param {(svg: Element, scales: Scales) => void} drawMarks
 * @param {(point?: Point) => (Node | string)[]} describe the point under the pointer, or else the legend
 * @returns {Element}
 */
function createChart(title, points, unit, values, drawMarks, describe) {
	const holder = createElement("div");
	const readout = createElement("p", { class: "readout legend" }, ...describe());
	const { ticks, getShare } = createValueScale(Math.min(...values), Math.max(...values), unit);
	const start = points[0].start;
	const end = Math.max(start + 1, ...points.map((point) => point.end));

	redraws.push(() => {
		const width = holder.clientWidth;
		const x = (time) => MARGIN.left + ((time - start) / (end - start)) * (width - MARGIN.left - MARGIN.right);
		const y = (value) => MARGIN.top + (1 - getShare(value)) * (CHART_HEIGHT - MARGIN.top - MARGIN.bottom);
		const svg = createElement("svg", { width: "100%", height: CHART_HEIGHT, role: "img", "aria-label": title });
		const cursor = createElement("line", { class: "cursor", x1: -1, x2: -1, y1: MARGIN.top, y2: y(0) });

		for (const tick of ticks)
			svg.append(
				createElement("line", { class: "grid", x1: x(start), x2: x(end), y1: y(tick), y2: y(tick) }),
				createElement("text", { x: MARGIN.left - 6, y: y(tick) + 4, "text-anchor": "end" }, formatValue(tick, unit)));
		drawTimeAxis(svg, start, end, { x, y }, width);
		drawCoverage(svg, points, { x, y });
		drawMarks(svg, { x, y });
		svg.append(cursor);
		svg.onpointermove = svg.onpointerdown = ({ clientX }) => {
			const offset = clientX - svg.getBoundingClientRect().left;
			const point = points.find((candidate) => x(candidate.start) <= offset && offset <= x(candidate.end));

			cursor.setAttribute("transform", `translate(${offset + 1})`);
			readout.replaceChildren(...describe(point), point ? formatTime(point.start) + (point.partial ? ", partial" : "") : "");
		};
		holder.replaceChildren(svg);
	});
	return createCard(title, false, holder, readout);
}

/** A line is level within an interval, and broken at a gap. @param {Point[]} points @param {string} name @param {Scales} scales @returns {string} */
function buildStepPath(points, name, { x, y }) {
	return points.map((point, index) => {
		const previous = points[index - 1];
		const continues = previous?.[name] !== undefined && previous.end >= point.start;

		if (point[name] === undefined)
			return "";
		return `${continues ? "V" : `M${x(point.start)},`}${y(point[name])}H${Math.max(x(point.end), x(point.start) + 1)}`;
	}).join("");
}

/** @param {string} title @param {Point[]} points @param {Unit} unit @param {Record<string, string>} labels by member @returns {Element[]} */
function createLineChart(title, points, unit, labels) {
	const names = Object.keys(labels).filter((name) => name === "calls" || points.some((point) => point[name]));
	const values = names.flatMap((name) => points.map((point) => point[name])).filter((value) => value !== undefined);
	const getColor = (name) => `var(--series-${Object.keys(labels).indexOf(name)})`;
	const drawLines = (svg, scales) => svg.append(...names.map((name) =>
		createElement("path", { class: "series", style: `stroke: ${getColor(name)}`, d: buildStepPath(points, name, scales) })));
	const describe = (point) => names.map((name) =>
		createElement("span", { style: `color: ${getColor(name)}` }, labels[name], point?.[name] === undefined ? "" : ` ${formatValue(point[name], unit)}`));

	return names.length ? [createChart(title, points, unit, values, drawLines, describe)] : [];
}

/** One cell for each step and doubling of the duration. @param {Point[]} points @returns {Element[]} */
function createLatencyHeatMap(points) {
	const cells = points.flatMap((point) => {
		const doublings = Map.groupBy(point.time_hist, ([bound]) => 2 ** Math.ceil(Math.log2(Math.max(bound, 1))));

		return [...doublings].map(([bound, buckets]) =>
			({ point, bound, rate: buckets.reduce((sum, [, count]) => sum + count, 0) / Math.max(1, point.end - point.start) }));
	});
	const least = Math.min(...cells.map((cell) => cell.rate));
	const range = Math.log(Math.max(...cells.map((cell) => cell.rate)) / least) || 1;
	const drawCells = (svg, { x, y }) => svg.append(...cells.map(({ point, bound, rate }) => createElement("rect", {
		class: "heat", x: x(point.start), y: y(bound), width: Math.max(1, x(point.end) - x(point.start)),
		height: Math.max(1, y(bound / 2) - y(bound)), opacity: 0.12 + (0.88 * Math.log(rate / least)) / range,
	})));
	const describe = () => ["A stronger color is more calls, on a logarithmic scale. "];

	return cells.length ? [createChart("Latency heat map", points, "ns", cells.flatMap(({ bound }) => [bound / 2, bound]), drawCells, describe)] : [];
}

/** @param {Cell} cell @param {boolean} isKey @returns {Element} */
function createCell(cell, isKey) {
	if (isKey)
		return createElement("td", { class: "key" }, createElement("div", {}, cell));
	if (typeof cell !== "string")
		return createElement("td", {}, cell[0]);
	return createElement("td", { class: /^(x|new|\+\d\d)/.test(cell) ? "up" : /^(gone|-\d\d)/.test(cell) ? "down" : "" }, cell);
}

/** @param {Cell[][]} lines the headings, rowCount rows, other and total @param {number} keyCount @param {number} rowCount @returns {Element} */
function createTable([headings, ...lines], keyCount, rowCount) {
	const isKey = (column) => column < Math.max(keyCount, 1);
	const rows = lines.slice(0, rowCount);
	const body = createElement("tbody");
	const drawRows = () => body.replaceChildren(...[...rows, ...lines.slice(rowCount)].map((line) =>
		createElement("tr", {}, ...line.map((cell, column) => createCell(cell, isKey(column))))));
	const header = headings.map((heading, column) => {
		const isSortable = Array.isArray(lines[0][column]);
		const cell = createElement("th", { class: isKey(column) ? "key" : "" }, isSortable ? createElement("button", {}, heading) : heading);

		cell.onclick = isSortable ? () => {
			header.forEach((other) => other.removeAttribute("aria-sort"));
			cell.setAttribute("aria-sort", "descending");
			rows.sort((left, right) => right[column][1] - left[column][1]);
			drawRows();
		} : null;
		return cell;
	});

	drawRows();
	return createElement("div", { class: "scroll", tabindex: 0 },
		createElement("table", {}, createElement("thead", {}, createElement("tr", {}, ...header)), body));
}

/** @param {FlameNode} root @returns {Element} */
function createFlameGraph(root) {
	const weights = [["calls", "count"], ["time", "ns"], ["bytes", "bytes"]];
	const graph = createElement("div", { class: "flame" });
	const readout = createElement("p", { class: "readout" }, "Select a frame to zoom in, and one above it to zoom out.");
	let weight = 0;
	let zoomed = [root];

	/** @param {FlameNode[]} path from the root @param {number} left @param {number} share @returns {number} the depth reached */
	function drawFrame(path, left, share) {
		const [name, amounts, ...children] = path.at(-1);
		const hue = [...name].reduce((hash, character) => (hash * 31 + character.codePointAt(0)) % 45, 0);
		const text = `${name}: ${formatValue(amounts[weight], weights[weight][1])}, ${((100 * amounts[weight]) / root[1][weight]).toFixed(1)}% of ${weights[weight][0]}`;
		const frame = createElement("button", { title: text, style: `left: ${100 * left}%; width: ${100 * share}%; top: ${(path.length - 1) * FRAME_HEIGHT}px; --hue: ${hue + 5}` },
			share * graph.clientWidth > 24 ? name : "");
		let depth = path.length;

		frame.onpointerenter = frame.onfocus = () => readout.replaceChildren(text);
		frame.onclick = () => { zoomed = path; drawGraph(); };
		graph.append(frame);
		for (const child of path.length < zoomed.length ? [zoomed[path.length]] : children) {
			const childShare = path.length < zoomed.length ? 1 : (share * child[1][weight]) / amounts[weight];

			if (childShare * graph.clientWidth >= 1)
				depth = Math.max(depth, drawFrame([...path, child], left, childShare));
			left += childShare;
		}
		return depth;
	}

	function drawGraph() {
		graph.replaceChildren();
		graph.style.height = `${drawFrame([root], 0, 1) * FRAME_HEIGHT}px`;
		choices.forEach((choice, index) => choice.setAttribute("aria-pressed", index === weight));
	}

	const choices = weights.map(([label], index) => Object.assign(createElement("button", {}, label), {
		hidden: !root[1][index],
		onclick: () => { weight = index; zoomed = [root]; drawGraph(); },
	}));

	redraws.push(drawGraph);
	return createCard("Flame graph", true, createElement("div", { class: "choices" }, ...choices), graph, readout);
}

/** @param {HeatMap} map @returns {Element[]} */
function createBlockHeatMap({ key, name, extent_bytes: extent, cells }) {
	const most = Math.max(1, ...cells);

	return [
		createElement("p", {}, `${name} ${key} from 0 to ${formatValue(extent, "bytes")}`),
		createElement("div", { class: "strip" }, ...cells.map((calls) =>
			createElement("div", { title: `${calls} requests`, style: `opacity: ${calls ? 0.1 + (0.9 * calls) / most : 0}` }))),
	];
}

/** @param {Side | undefined} side @param {string} prefix @returns {Element[]} */
function listNotes(side, prefix) {
	const notes = [...(side?.notes ?? []), ...(side?.health ? [{ kind: "partial", text: side.health }] : [])];

	return notes.map(({ kind, text }) => createElement("li", {}, createElement("b", {}, `${prefix}${kind}: `), text));
}

/** @param {Side} side @returns {string} */
function describeSide({ host, span, elapsed }) {
	return `${host}, ${span} ${data.zone}; ${elapsed} counted`;
}

/** @param {Tally} tally @param {number} index @returns {Element} */
function createSection(tally, index) {
	const { points, key_count: keyCount } = tally;
	const notes = [...listNotes(tally.current, ""), ...listNotes(tally.baseline, "baseline ")];
	const cards = [
		notes.length && createCard("Notes", true, createElement("ul", { class: "notes" }, ...notes)),
		tally.comparison && createCard("Largest changes", true, createElement("p", {}, `Baseline: ${describeSide(tally.baseline)}`),
			createTable(tally.comparison, keyCount, tally.change_count)),
		...createLineChart("Calls per second", points, "count", { calls: "calls", errors: "errors" }),
		...createLineChart("Latency", points, "ns", { p50_ns: "p50", p99_ns: "p99", mean_ns: "mean" }),
		...createLineChart("Bytes per second", points, "bytes", { bytes_read: "read", bytes_written: "written" }),
		...createLatencyHeatMap(points),
		keyCount && tally.flame[1][0] && createFlameGraph(tally.flame),
		tally.heat_maps.length && createCard("Where requests began", true, ...tally.heat_maps.flatMap(createBlockHeatMap)),
		createCard("Top rows", true, createTable(tally.rows, keyCount, tally.row_count)),
	];

	return createElement("section", { id: `tally-${index}` }, createElement("h2", {}, tally.name), createElement("p", {}, describeSide(tally.current)),
		createElement("div", { class: "cards" }, ...cards.filter(Boolean)));
}

let drawnWidth = 0;

function redrawIfResized() {
	if (drawnWidth === document.body.clientWidth)
		return;
	drawnWidth = document.body.clientWidth;
	redraws.forEach((redraw) => redraw());
}

document.body.append(
	createElement("h1", {}, "systally report"),
	createElement("nav", {}, ...data.tallies.map(({ name }, index) => data.tallies.length > 1 ? createElement("a", { href: `#tally-${index}` }, name) : "")),
	...data.tallies.map(createSection));
redrawIfResized();
redrawIfResized(); // drawing may have added a scroll bar
addEventListener("resize", redrawIfResized);
