// The viewer's drawing of liquid: blobs are splatted to depth, thickness and speed, smoothed into
// one surface, and shaded. It is plain arithmetic on a 2D canvas, so it needs no WebGL.

const SPEED_COLOURS = [[10, 84, 160], [22, 140, 208], [84, 200, 232], [176, 234, 244], [255, 255, 255]];
const SPEED_RAMP = new Float32Array(3 * 256).map((_, i) => {
    const place = Math.floor(i / 3) / 256 * (SPEED_COLOURS.length - 1), low = Math.floor(place);
    const [from, to] = [SPEED_COLOURS[low][i % 3], SPEED_COLOURS[low + 1][i % 3]];
    return from + (place - low) * (to - from);
});

// Blobs are drawn this much wider than their volume says, so that they close into a surface.
const SWELL = 1.55;

// Decodes `data` once. A cloud has eight bytes to a blob; see blobs.hpp.
function bytesOf(holder) {
    if (!holder.bytes) {
        const text = atob(holder.data), bytes = new Uint8Array(text.length);
        for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
        holder.bytes = bytes;
    }
    return holder.bytes;
}

class Layers {
    constructor(pixels) {
        this.depth = new Float32Array(pixels);
        this.thickness = new Float32Array(pixels);
        this.speed = new Float32Array(pixels);
    }
}

class Liquid {
    constructor(width, height) {
        this.layers = new Layers(width * height);
        this.spare = new Layers(width * height);
        this.image = new ImageData(width, height);
    }

    draw(cloud, bake, camera, scenery) {
        this.layers.depth.fill(Infinity);
        this.layers.thickness.fill(0);
        this.image.data.set(scenery.colour);
        if (cloud) {
            this.splat(cloud, cloud.topSpeed / bake.topSpeed, camera, scenery);
            // Each pass hides the comb that the wider one before it leaves.
            const blobPixels = camera.focal * cloud.radius / camera.distance;
            for (const share of blobPixels > 2.5 ? [0.55, 0.27, 0.13, 0.01] : [0.55, 0.27, 0.01]) {
                this.smooth(this.layers, this.spare, camera, true, share, cloud.radius);
                this.smooth(this.spare, this.layers, camera, false, share, cloud.radius);
            }
            this.shade(camera, scenery, Math.max(2 * bake.tile, 2 * cloud.radius));
        }
        this.glaze(scenery);
        return this.image;
    }

    splat(cloud, speedScale, camera, scenery) {
        const {width, height, focal} = camera, {depth, thickness, speed} = this.layers;
        const bytes = bytesOf(cloud), behind = scenery.depth, corner = camera.see(cloud.min);
        const [alongX, alongY, alongZ] = [camera.right, camera.top, camera.forward].map(
            direction => direction.map((part, axis) => part * cloud.step[axis]));
        const at = [0.5, 0.5, 0.5];
        for (let b = 0; b < bytes.length; b += 8) {
            for (let i = 0; i < 3; i++) at[i] = bytes[b + 2 * i] | bytes[b + 2 * i + 1] << 8;
            const z = corner[2] + dot(at, alongZ), radius = SWELL * cloud.radius * bytes[b + 7] / 128;
            if (z < 6 * radius) continue;
            const centreX = width / 2 + focal * (corner[0] + dot(at, alongX)) / z - 0.5;
            const centreY = height / 2 - focal * (corner[1] + dot(at, alongY)) / z - 0.5;
            const reach = Math.max(focal * radius / z, 0.9), inverse = 1 / (reach * reach);
            // A paraboloid this tall holds the blob's volume.
            const tall = 8 / 3 * radius / SWELL ** 3, pace = Math.min(255, speedScale * bytes[b + 6]);
            const left = Math.max(0, Math.ceil(centreX - reach)), right = Math.min(width - 1, centreX + reach);
            const bottom = Math.min(height - 1, centreY + reach);
            for (let y = Math.max(0, Math.ceil(centreY - reach)); y <= bottom; y++) {
                const row = 1 - (y - centreY) * (y - centreY) * inverse;
                for (let x = left, p = y * width + left; x <= right; x++, p++) {
                    const bulge = row - (x - centreX) * (x - centreX) * inverse;
                    const front = z - 0.7 * radius * bulge;
                    if (bulge <= 0 || front > behind[p]) continue;
                    thickness[p] += tall * bulge;
                    if (front < depth[p]) { depth[p] = front; speed[p] = pace; }
                }
            }
        }
    }

    // Averages along one axis, over pairs of pixels on either side. A pair counts only if it lies
    // in line with the centre, so slopes stay put and outlines stay sharp.
    smooth(from, to, {width, height, focal}, across, share, radius) {
        const {depth, thickness, speed} = from, stride = across ? 1 : width;
        const bend = 5 * radius, gap = 24 * radius, spacing = 2 * share * focal * radius;
        to.depth.set(depth);
        for (let y = 0, p = 0; y < height; y++) {
            for (let x = 0; x < width; x++, p++) {
                const z = depth[p];
                if (z === Infinity) continue;
                const room = across ? Math.min(x, width - 1 - x) : Math.min(y, height - 1 - y);
                const step = Math.ceil(spacing / z);
                let weight = 1, sumZ = z, sumThickness = thickness[p], sumSpeed = speed[p];
                for (let k = 1; k <= 2 && k * step <= room; k++) {
                    const a = p - k * step * stride, b = p + k * step * stride;
                    const off = (depth[a] + depth[b] - 2 * z) / bend, slope = (depth[a] - depth[b]) / gap;
                    const fit = 1 - off * off - slope * slope, w = (1.2 - 0.3 * k) * fit * fit;
                    if (!(fit > 0)) break;
                    weight += 2 * w;
                    sumZ += w * (depth[a] + depth[b]);
                    sumThickness += w * (thickness[a] + thickness[b]);
                    sumSpeed += w * (speed[a] + speed[b]);
                }
                to.depth[p] = sumZ / weight;
                to.thickness[p] = sumThickness / weight;
                to.speed[p] = sumSpeed / weight;
            }
        }
    }

    // `murk` is the thickness, in metres, that hides most of what is behind.
    shade(camera, scenery, murk) {
        const {width, height, focal} = camera, {depth, thickness, speed} = this.layers;
        const out = this.image.data, behind = scenery.colour, up = camera.turn(camera.up);
        const lamp = add(scale(0.8, up), [-0.45, 0, -0.4]), sun = add(scale(0.6, up), [0.35, 0.15, 0.55]);
        const [toLamp, toSun] = [lamp, sun].map(v => scale(1 / Math.hypot(...v), v));
        const normal = [0.5, 0.5, 0.5], view = [0.5, 0.5, 0.5], mirror = [0.5, 0.5, 0.5];
        const gentler = (a, b) => Math.abs(a) < Math.abs(b) ? a : Number.isFinite(b) ? b : 0;
        for (let y = 1; y < height - 1; y++) {
            for (let x = 1, p = y * width + 1; x < width - 1; x++, p++) {
                const z = depth[p];
                if (z === Infinity) continue;
                const u = (x - width / 2) / focal, v = (height / 2 - y) / focal;
                normal[0] = gentler(depth[p + 1] - z, z - depth[p - 1]) * focal / z;
                normal[1] = gentler(depth[p - width] - z, z - depth[p + width]) * focal / z;
                normal[2] = -1 - u * normal[0] - v * normal[1];
                view[0] = u; view[1] = v; view[2] = 1;
                const perNormal = 1 / Math.sqrt(dot(normal, normal)), perView = 1 / Math.sqrt(dot(view, view));
                for (let i = 0; i < 3; i++) { normal[i] *= perNormal; view[i] *= perView; }
                const facing = -dot(normal, view), grazing = 1 - facing;
                for (let i = 0; i < 3; i++) mirror[i] = view[i] + 2 * facing * normal[i];

                const pace = Math.floor(speed[p]), optical = thickness[p] / murk;
                const body = Math.min(1, 0.4 + 0.52 * optical / (0.6 + optical) + 0.3 * pace / 255);
                const lit = 0.8 + 0.34 * dot(normal, toLamp);
                const sheen = (0.05 + 0.8 * grazing * grazing * grazing) * (0.6 + 0.4 * dot(mirror, up));
                const glint = Math.max(0, 16 * dot(mirror, toSun) - 15);
                const bent = Math.min(thickness[p], murk) * 0.4 * focal / z;
                const seen = 4 * (clamp(Math.round(y + bent * normal[1]), 0, height - 1) * width +
                                  clamp(Math.round(x - bent * normal[0]), 0, width - 1));
                for (let c = 0; c < 3; c++) {
                    const through = behind[seen + c] * (0.8 + 0.3 * c);
                    const colour = through + body * (lit * SPEED_RAMP[3 * pace + c] - through);
                    out[4 * p + c] = colour + sheen * (205 + 25 * c - colour) + 150 * glint * glint * glint;
                }
            }
        }
    }

    glaze({glassCover, glassDepth}) {
        const out = this.image.data, {depth} = this.layers;
        for (let p = 0; p < depth.length; p++) {
            if (glassCover[p] === 0) continue;
            // A cup's four layers would otherwise wash out the liquid between them.
            const most = depth[p] === Infinity ? 1 : 0.2;
            const cover = Math.min(glassCover[p], most) * (glassDepth[p] < depth[p] ? 1 : 0.45);
            for (let c = 0; c < 3; c++) out[4 * p + c] += cover * (240 - 40 * c - out[4 * p + c]);
        }
    }
}
