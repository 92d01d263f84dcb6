"""Golden outputs of each method on a few demo pages, stored with the method's version.

After incrementing a version, regenerate them with `python -m tests.golden.outputs`.
"""

import json
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from workbench.core.case import intake, runs
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.feature_cache import create_case_method, get_pipeline_version
from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.case.requests import IntakeRequest
from workbench.core.identification.registry import create_all_methods
from workbench.core.utils.resources import get_resource_path
from workbench.core.vocabulary import Kind, Role

GOLDEN_PATH = Path(__file__).with_name("outputs.json")
KNOWN_WRITERS = {"a-1": "A", "b-1": "B", "b-2": "B", "c-1": "C"}
# Allowed variation between processors or libraries; "ink" is a fraction of the pixel count. Without
# AVX, the margins of the methods that train on the case moved by 0.02, and everything else by
# 0.001.
TOLERANCES = {"ink": 0.003, "score": 0.01, "log10": 0.1, "margin": 0.04}
VERSION_BUMP_MESSAGE = (
    "The output has changed and its version has not. Raise ANALYSIS_VERSION, the method's version "
    "or CHECKS_VERSION, whichever is behind it, and run `python -m tests.golden.outputs`."
)


def create_golden_case(directory):
    """Create a case of four known pages, a letter, a ruled note and a skewed, stamped photo."""
    case, demo_directory = Case.create(directory / "golden.case"), get_resource_path("demo")
    pixels = np.array(Image.open(demo_directory / "synthetic-writer-c-2.png").convert("L"))[:700]
    cv2.circle(pixels, (1400, 400), 170, 110, 6)
    cv2.circle(pixels, (1400, 400), 140, 110, 3)
    shaded_image = Image.fromarray((pixels * np.linspace(1, 0.6, pixels.shape[1])).astype(np.uint8))
    shaded_image.rotate(4, Image.Resampling.BILINEAR, fillcolor=200).reduce(2).save(
        directory / "photo.png"
    )
    questioned_paths = (
        demo_directory / f"synthetic-questioned-{name}.png" for name in ("letter", "ruled-note")
    )
    requests = [
        *(
            IntakeRequest(demo_directory / f"synthetic-writer-{page_name}.png", Role.KNOWN, writer)
            for page_name, writer in KNOWN_WRITERS.items()
        ),
        *(
            IntakeRequest(path, Role.QUESTIONED)
            for path in (*questioned_paths, directory / "photo.png")
        ),
    ]
    for request in requests:  # One request at a time avoids starting worker processes.
        intake.add(case, [request])
    return case


def compute_outputs(case):
    """Return each method's version and values. A key's last word selects its tolerance."""
    snapshot, common_values = case.get_snapshot(), {}
    for sample in snapshot.samples.values():
        (page_layout,), label = (
            page_cache.load_sample_layouts(case, snapshot, sample),
            snapshot.get_label(sample),
        )
        common_values[f"{label} lines"] = len(page_layout.lines)
        common_values[f"{label} words"] = len(page_layout.words)
        common_values[f"{label} ink"] = sum(word.area for word in page_layout.words)
    common_values["findings"] = sorted(
        finding.concern for finding in checker.check_case(case, snapshot)
    )
    outputs = {}
    for name in (method.name for method in create_all_methods() if Kind.UNSTATED in method.kinds):
        method, values = create_case_method(case, snapshot, name), dict(common_values)
        score_key = "score" if method.supports_likelihood_ratios else "margin"
        for ranking in runs.compute_rankings(
            case, snapshot, method, snapshot.get_samples_by_role(Role.QUESTIONED), {}
        ):
            label = snapshot.get_label(snapshot.samples[ranking.sample])
            values[f"{label} outcome"] = f"{ranking.outcome} {ranking.supported}"
            for candidate in sorted(ranking.candidates, key=lambda candidate: candidate.writer):
                log10_lr = candidate.ratio.log10
                values[f"{label} {candidate.writer} {score_key}"] = round(candidate.score, 4)
                values[f"{label} {candidate.writer} log10"] = log10_lr and round(log10_lr, 3)
        outputs[name] = {"version": get_pipeline_version(method), "facts": values}
    return outputs


def diff_outputs(expected_output, actual_output):
    """Return a message for each value that is missing or differs by more than its tolerance."""

    def is_within_tolerance(name, expected, actual):
        tolerance_key = name.split()[-1]
        if tolerance_key not in TOLERANCES or expected is None or actual is None:
            return expected == actual
        return abs(expected - actual) <= TOLERANCES[tolerance_key] * (
            expected if tolerance_key == "ink" else 1
        )

    actual_values = actual_output["facts"]
    return [
        f"{name}: {expected} -> {actual_values.get(name, 'missing')}"
        for name, expected in expected_output["facts"].items()
        if name not in actual_values or not is_within_tolerance(name, expected, actual_values[name])
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        actual_outputs = compute_outputs(create_golden_case(Path(temporary_directory)))
    for method, expected_output in (
        json.loads(GOLDEN_PATH.read_text()) if GOLDEN_PATH.exists() else {}
    ).items():
        is_same_version = (
            method in actual_outputs
            and actual_outputs[method]["version"] == expected_output["version"]
        )
        if is_same_version and (
            differences := diff_outputs(expected_output, actual_outputs[method])
        ):
            sys.exit("\n".join((f"{method}: {VERSION_BUMP_MESSAGE}", *differences)))
    GOLDEN_PATH.write_text(json.dumps(actual_outputs, indent=1) + "\n")
