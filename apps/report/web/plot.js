// The report's plots of figures against time, in SVG.

const SERIES_COLOURS = ["#58b7f5", "#f2a65a", "#7ed491", "#ef7f8f", "#b79cf2", "#e8d56a", "#56d1c9",
                        "#e591d4", "#9aa9ba", "#4f7fe0", "#c07a4f", "#a9c957"];
const seriesColour = i => SERIES_COLOURS[i] ?? `hsl(${i * 137.5} 45% 50%)`;

// Children that are strings become text, so that no name from a scene is ever read as markup.
function make(tag, attributes, ...children) {
    const drawn = ["svg", "line", "path", "text"].includes(tag);
    const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
}

function format(value, digits = 4) {
    if (!Number.isFinite(value)) return "–";
    const size = Math.abs(value), rounded = Number(value.toPrecision(digits));
    if (Number.isInteger(value) && size < 1e10) return value.toLocaleString("en-US");
    if (size < 1e-3 || size >= 1e7) return rounded.toExponential();
    return rounded.toLocaleString("en-US", {maximumSignificantDigits: digits});
}

// Round numbers that enclose the range, about `count` steps apart.
function ticksOver(low, high, count, whole) {
    const rough = (high - low) / count, decade = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(whole ? 1 : 0, decade * [1, 2, 5, 10].find(k => k * decade >= rough * 0.999));
    const first = Math.floor(low / step + 1e-9), last = Math.ceil(high / step - 1e-9);
    return Array.from({length: last - first + 1}, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

class Plot {
    constructor(plot, bake, seek) {
        Object.assign(this, plot, {times: bake.times, row: 0});
        this.end = bake.times.at(-1) || 1 / bake.fps;
        this.curves = [];
        for (const {values} of this.series) {
            const below = this.curves.at(-1);
            this.curves.push(values.map((value, row) => {
                if (this.style === "stack") return (value ?? 0) + (below?.[row] ?? 0);
                if (value === null) return NaN;
                return this.style !== "log" ? value : value > 0 ? Math.log10(value) : NaN;
            }));
        }
        this.svg = make("svg", {role: "img", "aria-label": `${this.title} against time`});
        this.readouts = this.series.map(() => make("output", {"aria-live": "off"}));
        const legend = this.series.map(({name}, i) => make(
            "span", {}, make("i", {style: `background: ${seriesColour(i)}`}), name, this.readouts[i]));
        if (this.limit) legend.push(make("span", {}, `┄ ${this.limit.name} ${format(this.limit.value)}`));
        this.figure = make("figure", {class: this.style}, make("figcaption", {}, this.title), this.svg,
                           make("div", {class: "legend"}, ...legend));
        this.svg.onpointerdown = this.svg.onpointermove = event => {
            if (event.buttons !== 1) return;
            const x = event.clientX - this.svg.getBoundingClientRect().left;
            seek(Math.round((x - this.x(0)) / (this.x(this.end) - this.x(0)) * this.end * bake.fps));
        };
    }

    valueTicks(limit) {
        const values = [...this.curves.flat(), limit].filter(Number.isFinite);
        if (this.style === "drift" && values.length) values.push(0.995 * values[0], 1.005 * values[0]);
        else if (this.style !== "log") values.push(0);
        const low = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
        const high = values.reduce((a, b) => Math.max(a, b), low);
        const whole = this.style === "log" || values.every(Number.isInteger);
        return ticksOver(low, high > low ? high : low + 1, 4, whole);
    }

    // Long bakes keep the lowest and highest row of each pixel, so that no spike is lost.
    pathOf(curve) {
        const group = Math.max(1, Math.floor(curve.length / (this.x(this.end) - this.x(0))));
        let path = "", lifted = true;
        for (let start = 0; start < curve.length; start += group) {
            let low = start, high = start;
            for (let row = start; row < Math.min(start + group, curve.length); row++) {
                if (curve[row] < curve[low] || Number.isNaN(curve[low])) low = row;
                if (curve[row] > curve[high] || Number.isNaN(curve[high])) high = row;
            }
            for (const row of new Set([Math.min(low, high), Math.max(low, high)])) {
                const point = `${this.x(this.times[row]).toFixed(1)} ${this.y(curve[row]).toFixed(1)}`;
                if (!Number.isNaN(curve[row])) path += lifted ? `M${point}h0` : `L${point}`;
                lifted = Number.isNaN(curve[row]);
            }
        }
        return path;
    }

    draw() {
        const {width, height} = this.svg.getBoundingClientRect(), log = this.style === "log";
        const limit = this.limit && (log ? Math.log10(this.limit.value) : this.limit.value);
        const ticks = this.valueTicks(limit), labels = ticks.map(tick => log ? `1e${tick}` : format(tick));
        const left = 26 + 6.5 * Math.max(4, ...labels.map(label => label.length));
        const right = Math.max(width - 14, left + 20), top = 10, bottom = height - 34;
        this.x = time => left + (right - left) * time / this.end;
        this.y = value => bottom + (top - bottom) * (value - ticks[0]) / (ticks.at(-1) - ticks[0]);
        const text = (x, y, anchor, words, more) => make("text", {x, y, "text-anchor": anchor, ...more}, words);
        const level = (value, kind) => make("line", {class: kind, x1: left, x2: right, y1: this.y(value), y2: this.y(value)});

        const parts = ticks.flatMap((tick, i) => [level(tick, "rule"), text(left - 6, this.y(tick) + 4, "end", labels[i])]);
        for (const time of ticksOver(0, this.end, Math.max(2, width / 70)).filter(t => t <= this.end * 1.0001)) {
            parts.push(make("line", {class: "rule", x1: this.x(time), x2: this.x(time), y1: top, y2: bottom + 4}),
                       text(this.x(time), bottom + 16, "middle", format(time)));
        }
        parts.push(text((left + right) / 2, height - 3, "middle", "time (s)"),
                   text(-(top + bottom) / 2, 10, "middle", this.unit, {transform: "rotate(-90)"}));
        // Stacked areas are drawn tallest first, each down to the axis.
        parts.push(...this.curves.map((curve, i) => {
            const path = this.pathOf(curve), colour = seriesColour(i);
            return make("path", this.style === "stack" && curve.length > 1
                ? {d: `${path}V${bottom}H${left}Z`, fill: colour}
                : {d: path, fill: "none", stroke: colour, "stroke-width": curve.length > 1 ? 1.6 : 5,
                   "stroke-linecap": "round", "stroke-linejoin": "round"});
        }).reverse());
        if (this.limit) parts.push(level(limit, "limit"));
        this.cursor = make("line", {class: "cursor", y1: top, y2: bottom});
        this.svg.replaceChildren(...parts, this.cursor);
        this.show(this.row);
    }

    show(row) {
        this.row = row;
        for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, this.x(this.times[row] ?? 0));
        this.series.forEach(({values}, i) => { this.readouts[i].textContent = format(values[row]); });
    }
}
