"""The loops over triangles and samples, compiled by numba.

They only add, subtract, multiply and divide, in a fixed order, so every processor gives the same bits.

A sample is 32 bits: red in the lowest byte, then green and blue, then 7 bits of a label, and last a bit that is set
where shadows fall. Indexes are unsigned where that spares numba its test for negative ones.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tablehand.envs.scene.camera import NEAR
from tablehand.envs.scene.grid import Floats
from tablehand.runtime.compiling import compiled

Singles = NDArray[np.float32]
Samples = NDArray[np.uint32]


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
def transform_points(points: Singles, placement: Floats, projection: Floats, seen: Floats) -> None:
    """Fill `seen` with each point's column and row times its depth, and its depth."""
    for axis in range(3):
        a = b = c = d = 0.0
        for k in range(4):
            weight = projection[axis, k]
            a, b = a + weight * placement[k, 0], b + weight * placement[k, 1]
            c, d = c + weight * placement[k, 2], d + weight * placement[k, 3]
        for p in range(len(points)):
            seen[p, axis] = a * points[p, 0] + b * points[p, 1] + c * points[p, 2] + d


@compiled
def select_faces(seen: Floats, faces: Samples, width: int, height: int, cells: Samples, chosen: Samples) -> int:
    """List in `chosen` the faces that may cover a sample, with their first and end rows. Returns how many they are.

    Most faces of the arm are smaller than a sample, or face away. `cells` is room for a column and a row of each point.
    """
    for p in range(len(seen)):
        scale = 1 / max(seen[p, 2], NEAR)
        cells[p, 0] = np.ceil(min(max(seen[p, 0] * scale, 0.0), width))
        cells[p, 1] = np.ceil(min(max(seen[p, 1] * scale, 0.0), height))
    count = np.uint64(0)
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        zi, zj, zk = seen[i, 2], seen[j, 2], seen[k, 2]
        first, end = min(cells[i, 1], min(cells[j, 1], cells[k, 1])), max(cells[i, 1], max(cells[j, 1], cells[k, 1]))
        may_show = (first < end) & ((cells[i, 0] != cells[j, 0]) | (cells[i, 0] != cells[k, 0]))
        if min(zi, min(zj, zk)) < NEAR:
            first, end, may_show = np.uint32(0), np.uint32(height), max(zi, max(zj, zk)) >= NEAR
        xj, yj, xk, yk = seen[j, 0], seen[j, 1], seen[k, 0], seen[k, 1]
        volume = (yk * zj - zk * yj) * seen[i, 0] + (zk * xj - xk * zj) * seen[i, 1] + (xk * yj - yk * xj) * zi
        # Every face is written and only some are counted, since a branch here would mostly be guessed wrong.
        chosen[count, 0], chosen[count, 1], chosen[count, 2] = face, first, end
        count += np.uint64(may_show & (volume > 0))
    return int(count)


@compiled
def draw_faces(
    seen: Floats,
    faces: Samples,
    chosen: Samples,
    corners: Singles,
    texture: Samples,
    light: Floats,
    spans: NDArray[np.int64],
    samples: Samples,
    nearness: Singles,
) -> None:
    """Draw the chosen faces into `samples`, wherever they are nearer than `nearness`, which is 1 / depth.

    `corners` has a unit normal and a place in the texture for each corner of each face. `light` is a direction in the
    mesh's frame, then the ambient and diffuse strengths. `spans` is room for three numbers of each row.
    """
    across = 0.0, float(samples.shape[1])
    to_x, to_y, to_z, ambient, diffuse = light[0], light[1], light[2], light[3], light[4]
    last_v, last_u = texture.shape[0] - 1.0, texture.shape[1] - 1.0
    for entry in range(len(chosen)):
        face = chosen[entry, 0]
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        xi, yi, zi = seen[i, 0], seen[i, 1], seen[i, 2]
        xj, yj, zj = seen[j, 0], seen[j, 1], seen[j, 2]
        xk, yk, zk = seen[k, 0], seen[k, 1], seen[k, 2]
        # A corner's weight at a sample is a * column + b * row + c. That holds for corners behind the camera too.
        ai, bi, ci = yk * zj - zk * yj, zk * xj - xk * zj, xk * yj - yk * xj
        aj, bj, cj = yi * zk - zi * yk, zi * xk - xi * zk, xi * yk - yi * xk
        ak, bk, ck = yj * zi - zj * yi, zj * xi - xj * zi, xj * yi - yj * xi
        edge_i, edge_j, edge_k = _edge(ai, bi, ci), _edge(aj, bj, cj), _edge(ak, bk, ck)

        # Most faces are thin, and cover a sample in few of their rows. Listing those rows needs no branch.
        count = np.uint64(0)
        for row in range(int(chosen[entry, 1]), int(chosen[entry, 2])):
            start, end = _narrowed(edge_k, row, _narrowed(edge_j, row, _narrowed(edge_i, row, across)))
            start, end = np.ceil(min(start, across[1])), np.ceil(max(end, across[0]))
            spans[count, 0], spans[count, 1], spans[count, 2] = row, start, end
            count += np.uint64(start < end)

        per_volume = 1 / (ai * xi + bi * yi + ci * zi)
        li = corners[face, 0, 0] * to_x + corners[face, 0, 1] * to_y + corners[face, 0, 2] * to_z
        lj = corners[face, 1, 0] * to_x + corners[face, 1, 1] * to_y + corners[face, 1, 2] * to_z
        lk = corners[face, 2, 0] * to_x + corners[face, 2, 1] * to_y + corners[face, 2, 2] * to_z
        ui, uj, uk = corners[face, 0, 3], corners[face, 1, 3], corners[face, 2, 3]
        vi, vj, vk = corners[face, 0, 4], corners[face, 1, 4], corners[face, 2, 4]
        for span in range(count):
            row = spans[span, 0]
            di, dj, dk = bi * row + ci, bj * row + cj, bk * row + ck
            for column in range(spans[span, 1], spans[span, 2]):
                at = np.uint64(row), np.uint64(column)
                wi, wj, wk = ai * column + di, aj * column + dj, ak * column + dk
                total = wi + wj + wk
                closeness = total * per_volume
                if closeness <= nearness[at] or closeness * NEAR > 1:
                    continue
                share, paint = 1 / total, texture[0, 0]
                if last_u or last_v:
                    u, v = (wi * ui + wj * uj + wk * uk) * share, (wi * vi + wj * vj + wk * vk) * share
                    # With the bound first, a damaged mesh's NaN becomes 0, and not an index outside the texture.
                    paint = texture[np.uint32(min(max(0.0, v), last_v)), np.uint32(min(max(0.0, u), last_u))]
                lit = int(65536 * (ambient + diffuse * max((wi * li + wj * lj + wk * lk) * share, 0.0)))
                sample = paint & 0xFF000000
                for shift in range(0, 24, 8):
                    sample |= min((paint >> shift & 255) * lit >> 16, 255) << shift
                samples[at], nearness[at] = sample, closeness


@compiled
def resolve(samples: Samples, shadows: NDArray[np.uint8], pixels: Samples) -> None:
    """Make each pixel the mean of its 2 by 2 samples, darkened where shadows fall on them."""
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            # Red and blue are summed in one number, 16 bits apart.
            red_blue, green = 0x800080, 0x8000
            for corner in range(4):
                sample = samples[2 * row + corner // 2, 2 * column + corner % 2]
                share = 64 - (shadows[row, column] + 2 >> 2) * (sample >> 31)
                red_blue += (sample & 0xFF00FF) * share
                green += (sample & 0xFF00) * share
            pixels[row, column] = red_blue >> 8 & 0xFF00FF | green >> 8 & 0xFF00
