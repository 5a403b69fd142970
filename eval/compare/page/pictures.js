// What is drawn on and beside an episode's images. Every picture is 100 units square.

const LABEL_HEIGHT = 4.8;
const ROUND = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => [Math.cos((n * Math.PI) / 4), Math.sin((n * Math.PI) / 4)]);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const ringPath = (points) => `M${points.map((point) => `${point[0].toFixed(2)},${point[1].toFixed(2)}`).join("L")}Z`;
const square = (attributes, ...children) => make("svg", { viewBox: "0 0 100 100", ...attributes }, children);

function boxOf(points, margin = 0) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs) - margin, Math.min(...ys) - margin, Math.max(...xs) + margin, Math.max(...ys) + margin];
}

// Each label goes to the nearest place that covers no other label and none of the boxes, with a line to its point.
function labels(wanted, boxes) {
  const taken = [...boxes];
  const isFree = ([left, top, right, bottom]) =>
    left >= 0 && top >= 0 && right <= 100 && bottom <= 100 &&
    taken.every((box) => right < box[0] || left > box[2] || bottom < box[1] || top > box[3]);
  const placed = wanted.flatMap(({ text, at: [x, y], look = "" }) => {
    const half = [Math.max(LABEL_HEIGHT, 2.6 * text.length + 2) / 2, LABEL_HEIGHT / 2];
    for (let reach = 4; reach < 60; reach += 1.5) {
      for (let turn = 0; turn < 16; turn++) {
        // From the side that faces out of the picture, alternately to the left and the right of it.
        const angle = (x < 50 ? Math.PI : 0) + (Math.ceil(turn / 2) * (turn % 2 ? -1 : 1) * Math.PI) / 8;
        const [cx, cy] = [x + (reach + half[0] - half[1]) * Math.cos(angle), y + reach * Math.sin(angle)];
        const box = [cx - half[0] - 0.3, cy - half[1] - 0.3, cx + half[0] + 0.3, cy + half[1] + 0.3];
        if (!isFree(box)) continue;
        taken.push(box);
        return [{ text, look, x, y, cx, cy, half }];
      }
    }
    return [];
  });
  return [
    placed.map(({ look, x, y, cx, cy }) => make("line", { class: `leader ${look}`, x1: x, y1: y, x2: cx, y2: cy })),
    placed.map(({ text, look, cx, cy, half }) =>
      make(
        "g",
        { class: `label ${look}` },
        make("rect", { x: cx - half[0], y: cy - half[1], width: 2 * half[0], height: 2 * half[1], rx: half[1] }),
        make("text", { x: cx, y: cy }, text),
      ),
    ),
  ];
}

function planOverlay(turn) {
  // A pose outside the picture is drawn at its edge.
  const points = turn.path.map((point) => point.map((value) => clamp(value, 1, 99)));
  const dots = points.map(([cx, cy], index) => make("circle", { cx, cy, r: 1.1, class: turn.plan[index][6] ? "open" : "closed" }));
  const [leaders, numbers] = labels(
    points.map((at, index) => ({ text: String(index + 1), at })),
    points.map((point) => boxOf([point], 1.3)),
  );
  return square({}, make("polyline", { points: points.join(" ") }), leaders, dots, numbers);
}

function convexHull(points) {
  const sorted = [...points].sort((p, q) => p[0] - q[0] || p[1] - q[1]);
  const half = (run) => {
    const kept = [];
    for (const p of run) {
      const turnsBack = ([o, a]) => (a[0] - o[0]) * (p[1] - o[1]) <= (a[1] - o[1]) * (p[0] - o[0]);
      while (kept.length > 1 && turnsBack(kept.slice(-2))) kept.pop();
      kept.push(p);
    }
    return kept.slice(0, -1);
  };
  return [...half(sorted), ...half(sorted.reverse())];
}

// An outline and a label for each object that a goal names, and for the one that was taken for it.
function goalMarks({ goals, wrong }, cornersOf, others = []) {
  const numbered = (word, index) => (goals.length > 1 ? `${word} ${index + 1}` : word);
  const marks = goals.flatMap(([move, to], index) => [
    { object: move, look: "move", text: numbered("Move", index) },
    { object: to, look: "to", text: numbered("Goal", index) },
  ]);
  if (wrong !== null) marks.push({ object: wrong, look: "wrong", text: "Wrong" });
  for (const mark of marks) {
    // A little outside the object, so as not to hide a small one.
    mark.hull = convexHull(cornersOf(mark.object).flatMap(([x, y]) => ROUND.map(([dx, dy]) => [x + dx, y + dy])));
    // The label's line ends at the corner that is farthest from the middle, where there is most room.
    const corner = mark.hull.reduce((far, p) => (Math.abs(p[0] - 50) > Math.abs(far[0] - 50) ? p : far), mark.hull[0] ?? [50, 50]);
    mark.at = corner.map((value) => clamp(value, 1, 99));
  }
  const drawn = marks.filter(({ hull }) => hull.length);
  return [
    drawn.map(({ hull }) => make("path", { class: "halo", d: ringPath(hull) })),
    drawn.map(({ hull, look }) => make("path", { class: `outline ${look}`, d: ringPath(hull) })),
    labels(drawn, [...drawn.map(({ hull }) => boxOf(hull, 0.5)), ...others]),
  ];
}

function goalOverlay(ending) {
  return square({}, goalMarks(ending, (index) => ending.objects[index].inPicture));
}

// A point of an object, at a pose: a position and a quaternion.
function posed(point, scale, [px, py, pz, x, y, z, w]) {
  const [a, b, c] = point.map((value) => value * scale);
  const [i, j, k] = [2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)];
  return [px + a + w * i + y * k - z * j, py + b + w * j + z * i - x * k, pz + c + w * k + x * j - y * i];
}

// Each prism's two ends, the lower first, as rings of points on the table's axes.
function prismsOf(object, pose) {
  const height = (end) => end.flat().reduce((sum, point) => sum + point[2], 0) / end.flat().length;
  return shapes[object.shape].map(({ rings, heights }) => {
    const ends = heights.map((z) => rings.map((ring) => ring.map((point) => posed([...point, z], object.scale, pose))));
    ends.sort((p, q) => height(p) - height(q));
    return { object, ends, top: height(ends[1]) };
  });
}

// The table from above, turned as the usual camera sees it: the robot is at the top, and Y grows to the right.
function finalState(ending) {
  const [before, after] = ["start", "end"].map((when) => ending.objects.map((object) => prismsOf(object, object[when])));
  const cornersOf = (prisms) => prisms.flatMap(({ ends }) => ends.flat(2));
  const [minX, minY, maxX, maxY] = boxOf(cornersOf([...before, ...after].flat()), 0.07);
  const span = Math.max(maxX - minX, maxY - minY, 0.5);
  const seen = ([x, y]) => [50 + (100 * (y - (minY + maxY) / 2)) / span, 50 + (100 * (x - (minX + maxX) / 2)) / span];
  const pathOf = (rings) => rings.map((ring) => ringPath(ring.map(seen))).join("");
  const shade = (rgb, light) => `rgb(${rgb.map((value) => Math.round(value * light))})`;

  const solid = ({ object, ends: [low, high] }, light) => {
    const sides = low.flatMap((ring, r) => ring.map((p, n) => [p, ring.at(n - 1), high[r].at(n - 1), high[r][n]]));
    const isTilted = Math.hypot(low[0][0][0] - high[0][0][0], low[0][0][1] - high[0][0][1]) > 0.002;
    return make(
      "g",
      { class: "object" },
      make("title", {}, object.name),
      isTilted && sides.map((side) => make("path", { class: "side", d: pathOf([side]), fill: shade(object.rgb, 0.7) })),
      make("path", { d: pathOf(high), fill: shade(object.rgb, light) }),
    );
  };
  // The floor of a box is darker than its rim.
  const layers = after.flatMap((prisms) => prisms.map((prism, n) => [prism, n === 0 && prisms.length > 1 ? 0.8 : 1]));
  layers.sort(([p], [q]) => p.top - q.top);

  const trails = ending.objects.map(({ start, end }, index) => {
    if (Math.hypot(start[0] - end[0], start[1] - end[1]) < 0.01) return null;
    const [[x1, y1], [x2, y2]] = [start, end].map(seen);
    return make("g", { class: "trail" }, make("path", { d: pathOf(before[index][0].ends[1]) }), make("line", { x1, y1, x2, y2 }));
  });
  const dirt = ending.dirt.map(seen).map(([cx, cy]) => make("circle", { class: "dirt", cx, cy, r: 0.4 }));
  const [left, top, right, bottom] = boxOf([table.min, table.max].map(seen));
  const [handX, handY] = ending.gripper ? seen(ending.gripper).map((value) => clamp(value, 2, 98)) : [];
  const cross = `M${handX - 1.6},${handY}h3.2M${handX},${handY - 1.6}v3.2`;
  const tenCentimetres = 10 / span;
  const captions = [[0, 90, 6 + Math.max(tenCentimetres, 12), 100], [38, 0, 62, 6]];
  return square(
    { class: "final", role: "img", "aria-label": "The table at the end, from above" },
    make("rect", { class: "table", x: left, y: top, width: right - left, height: bottom - top }),
    layers.map(([prism, light]) => solid(prism, light)),
    dirt,
    trails,
    ending.gripper && [make("path", { class: "halo", d: cross }), make("path", { class: "hand", d: cross })],
    make("path", { class: "hand", d: `M4,97h${tenCentimetres}` }),
    make("text", { class: "note", x: 4, y: 95 }, "10 cm"),
    make("text", { class: "note", x: 50, y: 4.5, "text-anchor": "middle" }, "↑ Robot"),
    goalMarks(ending, (index) => cornersOf(after[index]).map(seen), [
      ...captions,
      ...after.map((prisms) => boxOf(cornersOf(prisms).map(seen))),
    ]),
  );
}
