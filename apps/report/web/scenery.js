// The viewer's camera, and its drawing of the domain and the colliders.

const add = (a, b) => a.map((x, i) => x + b[i]);
const sub = (a, b) => a.map((x, i) => x - b[i]);
const scale = (k, a) => a.map(x => k * x);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const cornersOf = box => [0, 1, 2, 3, 4, 5, 6, 7].map(
    i => [0, 1, 2].map(axis => (i >> axis & 1 ? box.max : box.min)[axis]));

const TAN_HALF_VIEW = 0.27;

// A pinhole over width by height pixels. Depth is the distance along `forward`.
class Camera {
    constructor(orbit, basis, width, height) {
        const [sinYaw, cosYaw] = [Math.sin(orbit.yaw), Math.cos(orbit.yaw)];
        const [sinPitch, cosPitch] = [Math.sin(orbit.pitch), Math.cos(orbit.pitch)];
        const ahead = sub(scale(cosYaw, basis.north), scale(sinYaw, basis.east));
        this.right = add(scale(cosYaw, basis.east), scale(sinYaw, basis.north));
        this.forward = sub(scale(cosPitch, ahead), scale(sinPitch, basis.up));
        this.top = add(scale(sinPitch, ahead), scale(cosPitch, basis.up));
        this.eye = sub(orbit.target, scale(orbit.distance, this.forward));
        this.light = add(scale(0.75, basis.up), add(scale(-0.4, this.right), scale(-0.5, this.forward)));
        this.focal = height / 2 / TAN_HALF_VIEW;
        Object.assign(this, {width, height, up: basis.up, distance: orbit.distance});
    }
    turn(v) { return [dot(v, this.right), dot(v, this.top), dot(v, this.forward)]; }
    see(point) { return this.turn(sub(point, this.eye)); }
    pixel([x, y, z]) {
        return [this.width / 2 + this.focal * x / z, this.height / 2 - this.focal * y / z];
    }
    // Fills `out` with the step along a pixel's ray that adds 1 to depth.
    ray(x, y, out) {
        const u = (x + 0.5 - this.width / 2) / this.focal;
        const v = (this.height / 2 - y - 0.5) / this.focal;
        for (let i = 0; i < 3; i++) out[i] = this.forward[i] + u * this.right[i] + v * this.top[i];
        return out;
    }
}

// The part of a ray inside a convex shape, and the axis of the face at each end; -1 is curved.
class Span {
    constructor() { this.near = 0.5; this.far = 0.5; this.nearAxis = 0; this.farAxis = 0; }
    reset() { this.near = -Infinity; this.far = Infinity; return this; }
    cut(near, far, axis) {
        if (near > this.near) { this.near = near; this.nearAxis = axis; }
        if (far < this.far) { this.far = far; this.farAxis = axis; }
    }
    slab(from, step, low, high, axis) {
        const a = (low - from) / step, b = (high - from) / step;
        if (a < b) this.cut(a, b, axis); else this.cut(b, a, axis);
    }
    box(from, step, {min, max}) {
        for (let i = 0; i < 3; i++) this.slab(from[i], step[i], min[i], max[i], i);
        return this;
    }
    // The unit circle of the first two axes, or the unit sphere of all three.
    round(from, step, axes) {
        let a = 0, b = 0, c = -1;
        for (let i = 0; i < axes; i++) { a += step[i] ** 2; b += from[i] * step[i]; c += from[i] ** 2; }
        const root = Math.sqrt(b * b - a * c);
        if (a > 0 && root >= 0) this.cut((-b - root) / a, (root - b) / a, -1);
        else if (c > 0) this.far = -Infinity;
    }
    get hit() { return this.near <= this.far && this.far > 0; }
}

// What lies behind the liquid (colour, depth) and the see-through colliders that may lie before it.
class Scenery {
    // `moment` is the place of the frame among bake.clouds.
    constructor(bake, camera, seeThrough, moment) {
        const pixels = camera.width * camera.height;
        this.colour = new Uint8ClampedArray(4 * pixels).fill(255);
        this.depth = new Float32Array(pixels).fill(Infinity);
        this.glassDepth = new Float32Array(pixels).fill(Infinity);
        this.glassCover = new Float32Array(pixels);
        this.drawDomain(bake, camera);
        const isGlass = collider => seeThrough || collider.seeThrough;
        for (const glass of [false, true]) {
            for (const collider of bake.colliders.filter(each => isGlass(each) === glass)) {
                const pose = collider.poses[moment] ?? collider.poses[0];
                if (pose?.kind === "mesh") drawMesh(this, bake.meshes[pose.mesh], pose, bake.domain, camera);
                else if (pose) this.drawCollider(pose, bake.domain, camera, glass);
            }
        }
    }

    paint(at, red, green, blue) {
        this.colour[4 * at] = red; this.colour[4 * at + 1] = green; this.colour[4 * at + 2] = blue;
    }

    // `facing` is the cosine between the ray and the surface's normal.
    addGlass(at, depth, lit, facing) {
        const cover = 0.08 + 0.12 * lit + 0.4 * (1 - facing) ** 3;
        this.glassCover[at] += cover * (1 - this.glassCover[at]);
        this.glassDepth[at] = Math.min(this.glassDepth[at], depth);
    }

    // The far walls, ruled every bake.tile metres. Sides that are no walls are left out.
    drawDomain({domain, tile}, camera) {
        const {width, height, eye, up, focal} = camera, ray = [0.5, 0.5, 0.5], span = new Span();
        const walls = domain.sides.map(pair => pair.map(side => side === "wall"));
        for (let y = 0, at = 0; y < height; y++) {
            for (let x = 0; x < width; x++, at++) {
                let tone = 38 - 14 * y / height;
                span.reset().box(eye, camera.ray(x, y, ray), domain);
                const axis = span.farAxis, t = span.far;
                if (span.hit && walls[axis][ray[axis] > 0 ? 1 : 0]) {
                    const level = Math.max(0, -Math.sign(ray[axis]) * up[axis]);
                    let line = 0;
                    for (let i = 0; i < 3; i++) {
                        if (i === axis) continue;
                        const footprint = t / focal * (1 + Math.abs(ray[i] / ray[axis])) / tile;
                        const tiles = (eye[i] - domain.min[i] + t * ray[i]) / tile;
                        const near = 1 - Math.abs(tiles - Math.round(tiles)) / footprint;
                        line = Math.max(line, near * Math.max(0, 1 - 4 * footprint));
                    }
                    tone = 44 + 5 * axis + 32 * level + (10 + 22 * level) * line;
                    this.depth[at] = t;
                } else if (!span.hit) {
                    this.depth[at] = 0; // Blobs are wider than their liquid, and would spill over the outline.
                }
                this.paint(at, 0.8 * tone, tone, 1.22 * tone);
            }
        }
    }

    // A collider is a unit shape seen through an affine map, and is cut off at the domain.
    drawCollider({kind, rows, centre, bounds}, domain, camera, glass) {
        const {width, height, eye, light} = camera, span = new Span(), inside = new Span();
        const from = rows.map(row => dot(row, sub(eye, centre)));
        const ray = [0.5, 0.5, 0.5], step = [0.5, 0.5, 0.5], normal = [0.5, 0.5, 0.5];
        const roundAxes = {sphere: 3, cylinder: 2}[kind] ?? 0, halfDepth = kind === "sheet" ? 0 : 1;
        const seen = cornersOf(bounds).map(corner => camera.see(corner));
        const outline = seen.every(p => p[2] > 0) ? seen.map(p => camera.pixel(p)) : [[0, 0], [width, height]];
        const [[left, right], [top, bottom]] = [width, height].map((size, i) =>
            [Math.min, Math.max].map(pick => clamp(Math.round(pick(...outline.map(p => p[i]))), 0, size)));
        for (let y = top; y < bottom; y++) {
            for (let x = left; x < right; x++) {
                camera.ray(x, y, ray);
                for (let i = 0; i < 3; i++) step[i] = dot(rows[i], ray);
                span.reset();
                if (roundAxes) span.round(from, step, roundAxes);
                for (let i = roundAxes; i < 3; i++) {
                    const half = i === 2 ? halfDepth : 1;
                    span.slab(from[i], step[i], -half, half, i);
                }
                if (!span.hit) continue;
                inside.reset().box(eye, ray, domain);
                const t = Math.max(span.near, inside.near), at = y * width + x;
                if (t <= 0 || t > Math.min(span.far, inside.far) || t > this.depth[at]) continue;
                for (let i = 0; i < 3; i++) {
                    if (inside.near > span.near) normal[i] = i === inside.nearAxis ? 1 : 0;
                    else if (span.nearAxis >= 0) normal[i] = rows[span.nearAxis][i];
                    else {
                        normal[i] = 0;
                        for (let k = 0; k < roundAxes; k++) normal[i] += rows[k][i] * (from[k] + t * step[k]);
                    }
                }
                const toEye = -Math.sign(dot(normal, ray)) / Math.sqrt(dot(normal, normal));
                const lit = 0.6 + 0.4 * toEye * dot(normal, light);
                if (glass) {
                    this.addGlass(at, t, lit, -toEye * dot(normal, ray) / Math.sqrt(dot(ray, ray)));
                } else {
                    this.paint(at, 232 * lit, 180 * lit, 128 * lit);
                    this.depth[at] = t;
                }
            }
        }
    }
}

// The domain's edges that no liquid can hide, and the scene's axes, at the canvas's own resolution.
function drawOutlines(context, domain, camera) {
    const corners = cornersOf(domain).map(corner => camera.see(corner)), near = camera.distance / 100;
    const faces = (axis, high) => high ? camera.eye[axis] > domain.max[axis] : camera.eye[axis] < domain.min[axis];
    const stroke = (from, to, style) => {
        context.strokeStyle = style;
        context.beginPath();
        context.moveTo(...from);
        context.lineTo(...to);
        context.stroke();
    };
    for (let i = 0; i < 8; i++) {
        for (const axis of [0, 1, 2].filter(each => !(i >> each & 1))) {
            let [a, b] = [corners[i], corners[i | 1 << axis]].sort((p, q) => p[2] - q[2]);
            if (b[2] <= near) continue;
            if (a[2] < near) a = add(a, scale((near - a[2]) / (b[2] - a[2]), sub(b, a)));
            const inFront = [0, 1, 2].some(other => other !== axis && faces(other, i >> other & 1));
            stroke(camera.pixel(a), camera.pixel(b), inFront ? "#c4d6e890" : "#c4d6e824");
        }
    }
    context.font = "12px system-ui, sans-serif";
    context.textAlign = "center";
    context.textBaseline = "middle";
    ["#f0817a", "#86d48d", "#7db4ff"].forEach((colour, axis) => {
        const tip = length => [44 + length * camera.right[axis], camera.height - 44 - length * camera.top[axis]];
        stroke(tip(0), tip(24), colour);
        context.fillStyle = colour;
        context.fillText("xyz"[axis], ...tip(33));
    });
}
