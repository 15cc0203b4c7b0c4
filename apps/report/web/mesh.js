// The viewer's drawing of mesh colliders, which are see-through.

const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

// A mesh's vertices as the camera sees them; see colliders.hpp.
function seenVertices(mesh, {rows, shift}, camera) {
    const stored = new Float32Array(bytesOf(mesh.vertices).buffer), seen = [];
    const corner = camera.see(add(rows.map(row => dot(row, mesh.min)), shift));
    const [x, y, z] = [0, 1, 2].map(axis => camera.turn(rows.map(row => row[axis])));
    for (let v = 0; v < stored.length; v += 3) {
        seen.push(corner.map((from, i) => from + stored[v] * x[i] + stored[v + 1] * y[i] + stored[v + 2] * z[i]));
    }
    return seen;
}

// A triangle covers the rays on the inner side of three planes through the eye, so one that reaches
// behind the eye needs no clipping (Olano and Greer 1997). It is cut off at the domain.
function drawMesh(scenery, mesh, pose, {min, max}, camera) {
    const {width, height, focal, eye} = camera, ray = [0.5, 0.5, 0.5];
    const seen = seenVertices(mesh, pose, camera), light = camera.turn(camera.light);
    const corners = new Uint16Array(bytesOf(mesh.triangles).buffer);
    const rowOf = p => height / 2 - focal * p[1] / p[2] - 0.5;
    for (let first = 0; first < corners.length; first += 3) {
        const a = seen[corners[first]], b = seen[corners[first + 1]], c = seen[corners[first + 2]];
        const normal = cross(sub(b, a), sub(c, a)), volume = dot(normal, a), side = Math.sign(volume);
        if (!side || Math.max(a[2], b[2], c[2]) <= 0) continue;
        const inFront = Math.min(a[2], b[2], c[2]) > 0;
        const top = inFront ? Math.max(0, Math.ceil(Math.min(rowOf(a), rowOf(b), rowOf(c)))) : 0;
        const bottom = Math.min(height - 1, inFront ? Math.max(rowOf(a), rowOf(b), rowOf(c)) : height);
        if (top > bottom) continue;
        const planes = [cross(a, b), cross(b, c), cross(c, a)], size = Math.sqrt(dot(normal, normal));
        const lit = 0.6 - 0.4 * side * dot(normal, light) / size;
        for (let y = top; y <= bottom; y++) {
            const v = (height / 2 - y - 0.5) / focal;
            let left = 0, right = width;
            for (const plane of planes) {
                const rest = plane[1] * v + plane[2], edge = width / 2 - 0.5 - focal * rest / plane[0];
                if (side * plane[0] > 0) left = Math.max(left, edge);
                else if (side * plane[0] < 0) right = Math.min(right, edge);
                else if (side * rest < 0) right = 0;
            }
            for (let x = Math.ceil(left); x < right; x++) {
                const u = (x + 0.5 - width / 2) / focal, at = y * width + x;
                const approach = normal[0] * u + normal[1] * v + normal[2], t = volume / approach;
                // The margin keeps a face that lies in the floor from flickering.
                if (!(t > 0 && t < 0.9999 * scenery.depth[at])) continue;
                camera.ray(x, y, ray);
                let inside = true;
                for (let i = 0; i < 3; i++) inside &&= eye[i] + t * ray[i] >= min[i] && eye[i] + t * ray[i] <= max[i];
                if (inside) scenery.addGlass(at, t, lit, side * approach / (size * Math.sqrt(u * u + v * v + 1)));
            }
        }
    }
}
