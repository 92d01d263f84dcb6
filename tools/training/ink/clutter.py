"""Generators of non-handwriting layers. Add a function for each new kind of clutter."""

import cv2
import numpy as np

from tools.training.ink import canvas
from tools.training.ink.canvas import (
    LAYER_SIZE_PX,
    Rng,
    choose_random,
    create_blank_image,
    draw_polyline,
    generate_noise,
    sample_log_uniform,
    to_coverage,
)
from tools.training.ink.word_images import TextLayout, TrainingAssets, render_lines
from workbench.core.utils.arrays import Array, Pixels


def generate_machine_print(assets: TrainingAssets, rng: Rng, degrees: float) -> Array:
    """Return a layer of machine print, rotated by `degrees`."""
    size = (
        sample_log_uniform(rng, 16, 70) if rng.random() < 0.62 else sample_log_uniform(rng, 8, 260)
    )
    is_text = rng.random() < 0.55
    text_layout = TextLayout(
        size,
        line_spacing=rng.uniform(1.3, 2.4) if is_text else rng.uniform(1.6, 6),
        word_gap=rng.uniform(0.3, 0.8) if is_text else sample_log_uniform(rng, 0.4, 6),
        max_lines=99 if rng.random() < 0.65 else int(rng.integers(1, 5)),
        max_words=99 if rng.random() < 0.7 else int(rng.integers(1, 6)),
        degrees=degrees,
        shear=rng.uniform(-0.15, 0.35) if rng.random() < 0.15 else 0,
        stretch=sample_log_uniform(rng, 0.8, 1.25),
    )
    layer = render_lines(choose_random(rng, assets.print_fonts), text_layout, rng)
    if rng.random() < 0.2:  # Curled or creased paper.
        distortion_scale = rng.uniform(100, 400)
        layer = canvas.distort_elastically(
            layer, rng, distortion_scale, distortion_scale * rng.uniform(0.005, 0.03)
        )
    if rng.random() < 0.12:  # Ink bleed.
        layer = (canvas.blur_layer(layer, size * rng.uniform(0.015, 0.05) + 0.3) * 2.5).clip(0, 1)
    # A dot-matrix printer, or a receipt printer with dead pins.
    if rng.random() < 0.07:
        wave = np.sin(choose_random(rng, (canvas.ROWS, canvas.COLUMNS)) * rng.uniform(0.8, 2))
        layer *= (wave + rng.uniform(0.6, 1.2)).clip(0, 1)
    return canvas.apply_wear(layer, rng) if size > 20 and rng.random() < 0.3 else layer


def generate_rules(rng: Rng, degrees: float) -> Array:
    """Return ruled or squared paper, a table or form boxes; solid, dashed or dotted."""
    image, width = create_blank_image(2 * LAYER_SIZE_PX), sample_log_uniform(rng, 1.5, 13)
    variant = choose_random(rng, ("ruled", "ruled", "ruled", "squared", "table", "table", "boxes"))
    pitch = 2 * sample_log_uniform(rng, *((22, 80) if variant == "squared" else (45, 260)))
    dash = sample_log_uniform(rng, 1, 40) if rng.random() < 0.25 else 0
    period = dash + width + sample_log_uniform(rng, 6, 30)

    def draw_line(start: tuple[float, float], end: tuple[float, float]) -> None:
        length = max(1.0, float(np.hypot(end[0] - start[0], end[1] - start[1])))
        dash_starts = np.arange(0, length, period) if dash else np.zeros(1)
        fractions = np.column_stack([dash_starts, dash_starts + (dash or length)]) / length
        dashes = start + fractions[..., None] * np.subtract(end, start)
        cv2.polylines(image, dashes.astype(np.int32), False, 255, max(1, round(width)))

    def sample_span(is_full_span: bool) -> Array:
        return (
            np.array([0, 2 * LAYER_SIZE_PX])
            if is_full_span
            else np.sort(rng.uniform(-300, 1300, 2))
        )

    rows = np.arange(rng.uniform(0, pitch), 2 * LAYER_SIZE_PX, pitch)
    if variant == "boxes":
        for _ in range(rng.integers(1, 5)):
            (x, y), side = rng.uniform(-100, 900, 2), rng.uniform(50, 200)
            box_width = side * choose_random(rng, (0.8, 1, 1, 4, 8))
            step = choose_random(rng, ((box_width, 0), (1.25 * box_width, 0), (0, 1.6 * side)))
            for box_index in range(rng.integers(1, 9)):
                corners = canvas.create_rectangle_points(
                    x + box_index * step[0], y + box_index * step[1], box_width, side
                )
                draw_polyline(image, corners, width, closed=True)
    else:
        is_full_span = rng.random() < 0.75
        for y in rows:
            left, right = sample_span(is_full_span)
            draw_line((left, y), (right, y))
        vertical_positions = rng.uniform(
            0, 2 * LAYER_SIZE_PX, rng.integers(5 if variant == "table" else 2)
        )
        for x in rows if variant == "squared" else vertical_positions:
            top, bottom = sample_span(variant != "table" or rng.random() < 0.5)
            draw_line((x, top), (x, bottom))
    downsampled = cv2.resize(image, (LAYER_SIZE_PX, LAYER_SIZE_PX), interpolation=cv2.INTER_AREA)
    layer = canvas.rotate_layer(to_coverage(downsampled), degrees + rng.normal(0, 0.7))
    if rng.random() < 0.35:
        layer = canvas.distort_elastically(
            layer, rng, rng.uniform(250, 600), sample_log_uniform(rng, 1, 25)
        )
    if rng.random() < 0.3:
        layer *= (0.8 + 0.25 * generate_noise(rng, sample_log_uniform(rng, 2, 100))).clip(0, 1)
    return layer


def generate_stamp(assets: TrainingAssets, rng: Rng) -> Array:
    """Return a round or rectangular rubber stamp."""
    image, word_set = create_blank_image(), choose_random(rng, assets.print_fonts)
    width, zoom = rng.uniform(2, 8), rng.uniform(22, 55) / word_set.letter_size

    def render_legend(length: int, height: int) -> Pixels:
        strip, x = np.zeros((height, length), np.uint8), 8.0
        while x < length - 40:
            word = cv2.resize(
                choose_random(rng, word_set.words), None, fx=zoom, fy=zoom, interpolation=3
            )
            canvas.paste_patch(strip, word, x, (height - len(word)) / 2)
            x += word.shape[1] + 16
        return strip

    pitch, center = int(1.7 * zoom * word_set.letter_size), LAYER_SIZE_PX / 2
    if rng.random() < 0.5:
        radius = int(rng.uniform(pitch + 50, 250))
        polar = np.zeros((int(5.5 * radius), radius), np.uint8)
        polar[:, -pitch:] = np.rot90(render_legend(len(polar), pitch), -1)
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        image = cv2.warpPolar(
            polar, (LAYER_SIZE_PX, LAYER_SIZE_PX), (center, center), radius, flags
        )
        for ring_radius in (radius, radius + 9, radius - pitch)[: rng.integers(1, 4)]:
            draw_polyline(
                image, canvas.create_ellipse_points(center, center, ring_radius, ring_radius), width
            )
        inner_radius = radius - pitch
        emblem = cv2.resize(
            choose_random(rng, assets.icons), (int(1.6 * inner_radius),) * 2, interpolation=3
        )
        patch = emblem if rng.random() < 0.5 else render_legend(int(1.7 * inner_radius), pitch)
        canvas.paste_patch(image, patch, center - patch.shape[1] / 2, center - len(patch) / 2)
    else:
        length, line_count = int(rng.uniform(250, 490)), int(rng.integers(1, 5))
        x, y = center - length / 2, center - line_count * pitch / 2
        canvas.paste_patch(
            image, np.vstack([render_legend(length, pitch) for _ in range(line_count)]), x, y
        )
        draw_polyline(
            image,
            canvas.create_rectangle_points(x - 6, y - 8, length + 12, line_count * pitch + 16),
            width,
            True,
        )
    matrix = cv2.getRotationMatrix2D((center, center), rng.normal(0, 25), rng.uniform(0.7, 1.5))
    matrix[:, 2] += rng.uniform(-150, 150, 2)
    layer = to_coverage(cv2.warpAffine(image, matrix, (LAYER_SIZE_PX, LAYER_SIZE_PX)))
    return canvas.apply_wear(layer, rng) if rng.random() < 0.7 else layer


def generate_guilloche(_assets: TrainingAssets, rng: Rng) -> Array:
    """Return security print: a rosette, a looped border or a field of waves."""
    image, width, variant = create_blank_image(), sample_log_uniform(rng, 1, 4.5), rng.random()
    angles = np.linspace(0, 2 * np.pi, 2500)
    if variant < 0.4:
        radius, lobe_count = sample_log_uniform(rng, 70, 500), rng.integers(5, 60)
        center, depth = complex(*rng.uniform(0, LAYER_SIZE_PX, 2)), rng.uniform(0.08, 0.6)
        revolution_count = choose_random(rng, (1, 1, 2, 3, 5))
        curve = radius * (
            np.exp(1j * revolution_count * angles) + depth * np.exp(1j * lobe_count * angles)
        )
        for copy_index in range(rng.integers(1, 4)):
            points = center + curve * np.exp(2j * copy_index / lobe_count) * choose_random(
                rng, (1, 1, 0.6)
            )
            draw_polyline(image, np.column_stack([points.real, points.imag]), width)
    else:
        height, is_border = sample_log_uniform(rng, 6, 70), variant < 0.75
        period = height * (rng.uniform(0.6, 3) if is_border else rng.uniform(4, 14))
        x = np.linspace(-100, LAYER_SIZE_PX + 100, 1500 if is_border else 200)
        loop_radius, drift = height * rng.uniform(0, 1.1) * is_border, rng.uniform(0, 0.5)
        pitch = rng.uniform(2.5, 12) * height if is_border else rng.uniform(9, 45)
        for row, y in enumerate(np.arange(rng.uniform(0, min(pitch, 400)), LAYER_SIZE_PX, pitch)):
            for shift in np.linspace(
                0, 2 * np.pi, choose_random(rng, (1, 1, 2, 3)) if is_border else 1, False
            ):
                phase = 2 * np.pi * x / period + shift + row * drift
                points = np.column_stack(
                    [x + loop_radius * np.cos(phase), y + height * np.sin(phase)]
                )
                draw_polyline(image, points, width)
    return canvas.rotate_layer(
        to_coverage(image), choose_random(rng, (0, 0, 90, rng.uniform(0, 180)))
    )


def generate_chart(_assets: TrainingAssets, rng: Rng) -> Array:
    """Return a line chart or a bar chart."""
    image, width = create_blank_image(), sample_log_uniform(rng, 1.5, 8)
    x = np.arange(rng.uniform(-40, 100), LAYER_SIZE_PX + 60, sample_log_uniform(rng, 8, 110))
    for _ in range(rng.integers(1, 6)):
        steps = rng.normal(0, sample_log_uniform(rng, 5, 60), len(x))
        y = rng.uniform(50, 460) + choose_random(rng, (steps, np.cumsum(steps)))
        marker, radius = rng.integers(6), width + rng.uniform(3, 9)
        if marker == 5:
            for left, top in zip(x, y, strict=True):
                draw_polyline(
                    image,
                    canvas.create_rectangle_points(left, top, 0.7 * (x[1] - x[0]), 480 - top),
                    width,
                    True,
                )
            break
        draw_polyline(image, np.column_stack([x, y]), width)
        for point in zip(x.astype(int).tolist(), y.astype(int).tolist(), strict=True):
            if marker < 4 and x[1] - x[0] > 25:
                marker_type = (1, 3, 4, 5)[marker]
                cv2.drawMarker(
                    image,
                    point,
                    255,
                    marker_type,
                    int(2 * radius),
                    int(choose_random(rng, (2, radius)) if marker else 2),
                )
    return to_coverage(image)


def generate_drawing(_assets: TrainingAssets, rng: Rng) -> Array:
    """Return circles, boxes, arrows and hatching larger than letters, freehand or exact."""
    image, width = create_blank_image(), sample_log_uniform(rng, 2, 7)
    for _ in range(rng.integers(1, 6)):
        (x, y), (size_x, size_y) = rng.uniform(0, LAYER_SIZE_PX, 2), rng.uniform(60, 300, 2)
        variant = rng.integers(5)
        if variant == 0:
            draw_polyline(
                image,
                canvas.create_ellipse_points(x, y, size_x, choose_random(rng, (size_x, size_y))),
                width,
            )
        elif variant == 1:
            draw_polyline(
                image,
                canvas.create_rectangle_points(x - size_x, y - size_y, 2 * size_x, 2 * size_y),
                width,
                True,
            )
        elif variant == 2:
            draw_polyline(image, rng.normal((x, y), 170, (rng.integers(3, 6), 2)), width, True)
        elif variant == 3:
            direction, tip = np.exp(1j * rng.uniform(0, 7)), complex(x, y)
            points = tip - direction * np.array([size_x + size_y, 0, 25 + 12j, 0, 25 - 12j])
            draw_polyline(image, np.column_stack([points.real, points.imag]), width)
        else:
            for left in np.arange(x, x + size_x, rng.uniform(10, 25)):
                draw_polyline(
                    image, np.array([(left, y), (left + size_y / 3, y - size_y / 2)]), width / 1.5
                )
    layer = to_coverage(image)
    return (
        canvas.distort_elastically(layer, rng, 110, rng.uniform(1, 6))
        if rng.random() < 0.6
        else layer
    )


def generate_icons(assets: TrainingAssets, rng: Rng) -> Array:
    """Return logos, icons and line art."""
    image, side = create_blank_image(), int(sample_log_uniform(rng, 40, 700))
    for _ in range(rng.integers(1, 2 + 600 // side)):
        icon = cv2.resize(
            choose_random(rng, assets.icons), (side, side), interpolation=3 if side < 260 else 1
        )
        if side > 150 and rng.random() < 0.4:
            icon = cv2.morphologyEx(icon, cv2.MORPH_GRADIENT, np.ones((4, 4)))
        canvas.paste_patch(image, icon, *rng.uniform(-side / 2, LAYER_SIZE_PX - side / 2, 2))
    return to_coverage(image)


def generate_barcode(_assets: TrainingAssets, rng: Rng) -> Array:
    image, module_size = create_blank_image(), int(rng.integers(2, 14))
    shape = (1, 90) if rng.random() < 0.5 else (29, 29)
    bits = (rng.random(shape) < 0.5).astype(np.uint8) * 255
    height = int(rng.uniform(40, 200)) if shape[0] == 1 else 29 * module_size
    code = cv2.resize(bits, (shape[1] * module_size, height), interpolation=cv2.INTER_NEAREST)
    canvas.paste_patch(image, code, *rng.uniform(-100, 400, 2))
    return to_coverage(image)


def generate_shading(_assets: TrainingAssets, rng: Rng) -> Array:
    """Return a shaded field: flat, hatched or a dot screen."""
    field, frequency = create_blank_image(), 2 * np.pi / sample_log_uniform(rng, 4, 24)
    corners = canvas.create_rectangle_points(*rng.uniform(-300, 300, 2), *rng.uniform(150, 900, 2))
    cv2.fillPoly(field, [corners.astype(np.int32)], 255)
    wave_a, wave_b = (np.sin(frequency * (canvas.ROWS + sign * canvas.COLUMNS)) for sign in (1, -1))
    pattern = choose_random(rng, (wave_a + wave_b - 1, 2 * wave_a - 1, np.full_like(wave_a, 0.25)))
    return to_coverage(field) * (2 * pattern).clip(0, 1)


def generate_specks(_assets: TrainingAssets, rng: Rng) -> Array:
    """Return dust, fax noise, ink blots or punched holes."""
    if rng.random() < 0.6:
        grain = generate_noise(rng, sample_log_uniform(rng, 1.5, 7)) + rng.uniform(
            0, 0.6
        ) * generate_noise(rng, 120)
        return ((grain - rng.uniform(2, 3.4)) * 5).clip(0, 1)
    image = create_blank_image()
    for _ in range(rng.integers(1, 4)):
        center, radius = (
            rng.integers(LAYER_SIZE_PX, size=2).tolist(),
            int(sample_log_uniform(rng, 9, 60)),
        )
        cv2.circle(image, center, radius, 255, choose_random(rng, (-1, -1, 3)), cv2.LINE_AA)
    return canvas.distort_elastically(to_coverage(image), rng, 14, choose_random(rng, (0, 3)))


def generate_page_edges(_assets: TrainingAssets, rng: Rng) -> Array:
    """Return a fold, a sheet edge, a black scanner border or binding rings."""
    image, x = create_blank_image(), rng.uniform(20, LAYER_SIZE_PX - 20)
    if rng.random() < 0.2:
        pitch = rng.uniform(35, 100)
        for y in np.arange(0, LAYER_SIZE_PX, pitch):
            draw_polyline(
                image, canvas.create_ellipse_points(x, y, 0.9 * pitch, 0.2 * pitch)[:65], pitch / 9
            )
    else:
        for _ in range(rng.integers(1, 4)):
            x += rng.uniform(4, 25)
            draw_polyline(
                image, np.array([(x, -9), (x, LAYER_SIZE_PX + 9)]), sample_log_uniform(rng, 1, 50)
            )
    layer = canvas.distort_elastically(
        to_coverage(image), rng, sample_log_uniform(rng, 8, 150), rng.uniform(0, 2)
    )
    layer *= (0.7 + 0.4 * generate_noise(rng, sample_log_uniform(rng, 5, 150))).clip(0, 1)
    return canvas.rotate_layer(layer, choose_random(rng, (0, 90)) + rng.normal(0, 4))


# Each generator of the MARK class, with its probability per page.
MARK_GENERATORS = (
    (generate_guilloche, 0.09),
    (generate_chart, 0.04),
    (generate_drawing, 0.07),
    (generate_icons, 0.07),
    (generate_barcode, 0.02),
    (generate_shading, 0.04),
    (generate_specks, 0.15),
    (generate_page_edges, 0.1),
)
