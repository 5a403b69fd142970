"""The loops over triangles and samples, compiled by numba.

A colour is 32 bits: red in the lowest byte, then green and blue, and last 255 where shadows fall.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tablehand.envs.scene.grid import Floats
from tablehand.runtime.compiling import compiled

Singles = NDArray[np.float32]
Colors = NDArray[np.uint32]


@compiled
def _edge(a: float, b: float, c: float) -> tuple[float, float, float]:
    """The line where a weight is 0: its columns for each row, and its column in row 0 as a left and as a right bound.

    Two faces get the same numbers for the edge that they share, so that no sample falls between them.
    """
    scale = -1 / (a if a else math.copysign(1e-30, b))
    return b * scale, c * scale if scale < 0 else -np.inf, c * scale if scale > 0 else np.inf


@compiled
def _narrowed(edge: tuple[float, float, float], row: int, span: tuple[float, float]) -> tuple[float, float]:
    return max(span[0], edge[0] * row + edge[1]), min(span[1], edge[0] * row + edge[2])


@compiled
def draw_triangles(
    points: Singles,
    faces: NDArray[np.uint32],
    corners: Singles,
    texture: Colors,
    matrix: Floats,
    light: Floats,
    near: float,
    box: tuple[int, int, int, int],
    colors: Colors,
    nearness: Singles,
) -> None:
    """Draw a mesh into the `box` of `colors`, wherever it is nearer than `nearness`, which is 1 / depth.

    `corners` has a unit normal and a place in the texture for each corner of each face. `matrix` takes a point to its
    column and row times its depth, and its depth. `light` is a direction in the mesh's frame, then the ambient and
    diffuse strengths.
    """
    across, top, bottom = (float(box[0]), float(box[2])), float(box[1]), float(box[3])
    to_x, to_y, to_z, ambient, diffuse = light[0], light[1], light[2], light[3], light[4]
    last_v, last_u = texture.shape[0] - 1.0, texture.shape[1] - 1.0
    seen, spans = np.empty((len(points), 4)), np.empty((len(colors), 3), np.int64)
    for p in range(len(points)):
        x, y, z = points[p, 0], points[p, 1], points[p, 2]
        for axis in range(3):
            seen[p, axis] = matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z + matrix[axis, 3]
        seen[p, 3] = seen[p, 1] / seen[p, 2]

    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        xi, yi, zi = seen[i, 0], seen[i, 1], seen[i, 2]
        xj, yj, zj = seen[j, 0], seen[j, 1], seen[j, 2]
        xk, yk, zk = seen[k, 0], seen[k, 1], seen[k, 2]
        # A corner's weight at a sample is a * column + b * row + c. That holds for corners behind the camera too.
        ai, bi, ci = yk * zj - zk * yj, zk * xj - xk * zj, xk * yj - yk * xj
        volume = ai * xi + bi * yi + ci * zi
        if volume <= 0 or max(zi, max(zj, zk)) < near:
            continue
        first, last = top, bottom
        if min(zi, min(zj, zk)) >= near:
            first = max(first, np.ceil(min(seen[i, 3], min(seen[j, 3], seen[k, 3]))))
            last = min(last, np.ceil(max(seen[i, 3], max(seen[j, 3], seen[k, 3]))))
        if first >= last:
            continue
        aj, bj, cj = yi * zk - zi * yk, zi * xk - xi * zk, xi * yk - yi * xk
        ak, bk, ck = yj * zi - zj * yi, zj * xi - xj * zi, xj * yi - yj * xi
        edge_i, edge_j, edge_k = _edge(ai, bi, ci), _edge(aj, bj, cj), _edge(ak, bk, ck)

        # Most faces are thin, and cover a sample in few of their rows. Listing those rows needs no branch.
        # The indexes are unsigned, which spares numba the test for negative ones.
        count = np.uint64(0)
        for row in range(int(first), int(last)):
            start, end = _narrowed(edge_k, row, _narrowed(edge_j, row, _narrowed(edge_i, row, across)))
            start, end = np.ceil(min(start, across[1])), np.ceil(max(end, across[0]))
            spans[count, 0], spans[count, 1], spans[count, 2] = row, start, end
            count += np.uint64(start < end)

        per_volume = 1 / volume
        li = corners[face, 0, 0] * to_x + corners[face, 0, 1] * to_y + corners[face, 0, 2] * to_z
        lj = corners[face, 1, 0] * to_x + corners[face, 1, 1] * to_y + corners[face, 1, 2] * to_z
        lk = corners[face, 2, 0] * to_x + corners[face, 2, 1] * to_y + corners[face, 2, 2] * to_z
        for span in range(count):
            row = spans[span, 0]
            di, dj, dk = bi * row + ci, bj * row + cj, bk * row + ck
            for column in range(spans[span, 1], spans[span, 2]):
                at = np.uint64(row), np.uint64(column)
                wi, wj, wk = ai * column + di, aj * column + dj, ak * column + dk
                total = wi + wj + wk
                closeness = total * per_volume
                if closeness <= nearness[at] or closeness * near > 1:
                    continue
                share, paint = 1 / total, texture[0, 0]
                if last_u:
                    u = (wi * corners[face, 0, 3] + wj * corners[face, 1, 3] + wk * corners[face, 2, 3]) * share
                    v = (wi * corners[face, 0, 4] + wj * corners[face, 1, 4] + wk * corners[face, 2, 4]) * share
                    paint = texture[np.uint32(min(max(v, 0.0), last_v)), np.uint32(min(max(u, 0.0), last_u))]
                lit = int(65536 * (ambient + diffuse * max((wi * li + wj * lj + wk * lk) * share, 0.0)))
                color = paint & 0xFF000000
                for shift in range(0, 24, 8):
                    color |= min((paint >> shift & 255) * lit >> 16, 255) << shift
                colors[at], nearness[at] = color, closeness


@compiled
def resolve(colors: Colors, shadows: NDArray[np.uint8], pixels: Colors) -> None:
    """Make each pixel the mean of its 2 by 2 samples, darkened where shadows fall on them."""
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            # Red and blue are summed in one number, 16 bits apart.
            red_blue, green = 0x800080, 0x8000
            for sample in range(4):
                color = colors[2 * row + sample // 2, 2 * column + sample % 2]
                share = 64 - ((shadows[row, column] & color >> 24) + 2 >> 2)
                red_blue += (color & 0xFF00FF) * share
                green += (color & 0xFF00) * share
            pixels[row, column] = red_blue >> 8 & 0xFF00FF | green >> 8 & 0xFF00
