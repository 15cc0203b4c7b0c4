// The script that fills the page from the bake's data, and answers the mouse and the keyboard.

const byId = id => document.getElementById(id);
const bake = JSON.parse(byId("bake").textContent);

class Viewer {
    constructor(canvas) {
        Object.assign(this, {canvas, buffer: document.createElement("canvas"), hastyPixels: 2e5});
        this.resetOrbit();
        canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
        canvas.oncontextmenu = event => event.preventDefault();
        canvas.ondblclick = event => this.centreOn(event.offsetX, event.offsetY);
        canvas.onpointermove = ({pointerId, buttons, shiftKey, movementX, movementY}) => {
            if (!canvas.hasPointerCapture(pointerId)) return;
            if (buttons === 1 && !shiftKey) this.turn(movementX, movementY);
            else this.pan(movementX, movementY);
        };
        canvas.addEventListener("wheel", event => {
            event.preventDefault();
            this.zoom(event.deltaY * (event.deltaMode ? 30 : 1));
        }, {passive: false});
        canvas.onkeydown = event => {
            const turn = {ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20]}[event.key];
            const zoom = {"+": -150, "=": -150, "-": 150}[event.key];
            if (!(turn || zoom) || event.ctrlKey || event.metaKey || event.altKey) return;
            event.preventDefault();
            if (turn) this.turn(...turn); else this.zoom(zoom);
        };
    }

    screenCamera() { return new Camera(this.orbit, bake.basis, this.canvas.clientWidth, this.canvas.clientHeight); }

    resetOrbit() {
        this.orbit = {yaw: -0.3, pitch: 0.38, distance: 0, target: scale(0.5, add(bake.focus.min, bake.focus.max))};
        const camera = this.screenCamera(), aspect = camera.width / camera.height || 1;
        this.orbit.distance = Math.max(...cornersOf(bake.focus).map(corner => {
            const [x, y, z] = camera.see(corner);
            return 1.06 * Math.max(Math.abs(x) / aspect, Math.abs(y)) / TAN_HALF_VIEW - z;
        }));
        this.moved();
    }

    turn(x, y) {
        this.orbit.yaw -= 0.007 * x;
        this.orbit.pitch = clamp(this.orbit.pitch + 0.007 * y, -1.55, 1.55);
        this.moved();
    }

    pan(x, y) {
        const {right, top, focal, distance} = this.screenCamera();
        this.orbit.target = add(this.orbit.target, scale(distance / focal, sub(scale(y, top), scale(x, right))));
        this.moved();
    }

    zoom(amount) {
        const whole = Math.hypot(...sub(bake.domain.max, bake.domain.min));
        this.orbit.distance = clamp(this.orbit.distance * Math.exp(amount / 800), 4 * bake.cellSize, 20 * whole);
        this.moved();
    }

    // Takes the nearest liquid on screen, which may be a speck in a huge domain.
    centreOn(x, y) {
        if (!this.camera) return;
        const {width, eye} = this.camera, {depth} = this.liquid.layers, ratio = width / this.canvas.clientWidth;
        let least = Infinity;
        depth.forEach((z, p) => {
            const column = p % width, row = Math.floor(p / width);
            const away = z === Infinity ? z : Math.hypot(column - ratio * x, row - ratio * y);
            if (away >= least) return;
            least = away;
            this.orbit.target = add(eye, scale(z, this.camera.ray(column, row, [])));
        });
        this.moved();
    }

    moved() { this.scenery = null; this.request(); }

    show(cloud) {
        if (cloud !== this.cloud && bake.colliders.some(collider => collider.poses.length > 1)) this.scenery = null;
        this.cloud = cloud;
        this.request();
    }

    // While things change, draws as many pixels as keep up; once they rest, draws them all.
    request() {
        this.canvas.setAttribute("aria-busy", "true");
        clearTimeout(this.resting);
        this.pending ||= requestAnimationFrame(() => {
            this.pending = 0;
            const start = performance.now();
            this.draw(this.hastyPixels);
            const spent = performance.now() - start;
            if (spent > 55 || spent < 22) this.hastyPixels = clamp(this.hastyPixels * (spent > 55 ? 0.7 : 1.3), 6e4, 1e6);
            this.resting = setTimeout(() => {
                this.draw(1.5e6);
                this.canvas.setAttribute("aria-busy", "false");
            }, 200);
        });
    }

    draw(pixels) {
        const {canvas, buffer} = this, {clientWidth, clientHeight} = canvas;
        if (!clientWidth || !clientHeight) return;
        const ratio = Math.min(Math.max(1.25, devicePixelRatio), Math.sqrt(pixels / (clientWidth * clientHeight)));
        const [width, height] = [clientWidth, clientHeight].map(size => Math.ceil(ratio * size));
        if (!this.liquid || buffer.width !== width || buffer.height !== height) {
            Object.assign(buffer, {width, height});
            this.liquid = new Liquid(width, height);
            this.scenery = null;
        }
        this.camera = new Camera(this.orbit, bake.basis, width, height);
        this.scenery ??= new Scenery(bake, this.camera, byId("see-through").checked, bake.clouds.indexOf(this.cloud));
        buffer.getContext("2d").putImageData(this.liquid.draw(this.cloud, bake, this.camera, this.scenery), 0, 0);

        canvas.width = Math.round(clientWidth * devicePixelRatio);
        canvas.height = Math.round(clientHeight * devicePixelRatio);
        const context = canvas.getContext("2d");
        context.scale(devicePixelRatio, devicePixelRatio);
        context.drawImage(buffer, 0, 0, clientWidth, clientHeight);
        drawOutlines(context, bake.domain, this.screenCamera());
    }
}

const viewer = new Viewer(byId("view"));
const lastFrame = Math.max(0, bake.times.length - 1, bake.clouds.at(-1)?.frame ?? 0);
const plots = [];
let playing = 0;

function showFrame(wanted) {
    const frame = clamp(wanted, 0, lastFrame);
    const cloud = bake.clouds.findLast(each => each.frame <= frame) ?? bake.clouds[0];
    byId("scrub").value = frame;
    byId("clock").textContent = `Frame ${frame} · ${format(bake.times[frame] ?? frame / bake.fps)} s`;
    byId("note").textContent = !cloud ? "No frame has been baked yet."
        : cloud.frame !== frame ? `Showing frame ${cloud.frame}, the nearest in this report.`
        : cloud.data ? "" : "No liquid in this frame.";
    viewer.show(cloud);
    for (const plot of plots) plot.show(frame);
}

function pause() {
    cancelAnimationFrame(playing);
    playing = 0;
    byId("play").textContent = "Play";
}

function seek(frame) { pause(); showFrame(frame); }

function play() {
    let position = byId("scrub").valueAsNumber, before;
    byId("play").textContent = "Pause";
    playing = requestAnimationFrame(function tick(now) {
        // Slow motion and time lapses have frame rates that no screen can follow.
        const rate = clamp(bake.fps, 4, 120) * byId("pace").value;
        position = (position + Math.min(now - (before ?? now), 250) / 1000 * rate) % (lastFrame + 1);
        before = now;
        if (Math.floor(position) !== byId("scrub").valueAsNumber) showFrame(Math.floor(position));
        playing = requestAnimationFrame(tick);
    });
}

function fillText() {
    document.title = `${bake.title} · Undine`;
    byId("title").textContent = bake.title;
    byId("footer").textContent = `Report by Undine ${bake.version}. Walls are ruled every ${format(bake.tile)} m.`;
    for (const [term, value] of bake.summary) {
        byId("summary").append(make("div", {}, make("dt", {}, term), make("dd", {}, value)));
    }
    byId("unfinished").hidden = bake.clouds.length > 0 && lastFrame >= bake.plannedFrames;
    byId("unfinished").textContent = `This bake is unfinished: it has reached frame ${lastFrame} of ${bake.plannedFrames}.`;
    byId("top-speed").textContent = `${format(bake.topSpeed, 2)} m/s`;
    byId("ramp").style.background = `linear-gradient(90deg, ${SPEED_COLOURS.map(colour => `rgb(${colour})`)})`;
    for (const {first, last, code, message} of bake.events) {
        const button = make("button", {}, first === last ? `Frame ${first}` : `Frames ${first}–${last}`);
        button.onclick = () => seek(first);
        byId("events").append(make("li", {}, button, make("code", {}, code), message));
    }
    if (!bake.events.length) byId("events").append(make("li", {}, "None."));
}

fillText();
for (const group of ["stats", "probes"]) {
    for (const plot of bake[group].map(each => new Plot(each, bake, seek))) {
        byId(group).append(plot.figure);
        plots.push(plot);
    }
}
byId("probe-section").hidden = !bake.probes.length;
byId("see-through-label").hidden = bake.colliders.every(collider => collider.seeThrough);
byId("scrub").max = lastFrame;
byId("scrub").disabled = byId("play").disabled = lastFrame === 0;
byId("scrub").oninput = () => seek(byId("scrub").valueAsNumber);
byId("play").onclick = () => playing ? pause() : play();
byId("see-through").onchange = () => viewer.moved();
byId("reset").onclick = () => viewer.resetOrbit();
onresize = () => {
    for (const plot of plots) plot.draw();
    viewer.moved();
};
onresize();
showFrame(0);
