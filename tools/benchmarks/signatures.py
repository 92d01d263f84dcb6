"""Signature verification under simulated conditions, copy detection and comparison time.

python -m tools.benchmarks.signatures [--every N] TRIAL.csv...

Only the questioned signatures are degraded. With N, every Nth of them is used.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tools.benchmarks import signature_conditions as conditions
from workbench.core.embedding.samples import EncodedSample
from workbench.core.evaluation.metrics import DetCurve, compute_cllr
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.signature.duplicate_index import SignatureIndex
from workbench.core.identification.methods.signature.method import (
    SignatureMethod,
)
from workbench.core.io.manifest import ManifestRow, read_manifest
from workbench.core.vocabulary import Kind, Role, SignatureGroundTruth

_WriterRows = tuple[list[ManifestRow], list[ManifestRow]]
"""Known and questioned manifest rows of one writer."""


def group_rows_by_writer(manifests: Sequence[Path], stride: int) -> list[_WriterRows]:
    rows_by_writer: dict[str | None, _WriterRows] = defaultdict(lambda: ([], []))
    for rows in map(read_manifest, manifests):
        questioned_rows = [
            row
            for row in rows
            if row.role is Role.QUESTIONED and row.truth != SignatureGroundTruth.DISGUISED
        ]
        for row in (*(row for row in rows if row.role is Role.KNOWN), *questioned_rows[::stride]):
            rows_by_writer[row.writer][row.role is Role.QUESTIONED].append(row)
    return list(rows_by_writer.values())


def encode_rows(
    rows: Sequence[ManifestRow], condition: conditions.Condition
) -> Iterator[EncodedSample]:
    for row in rows:
        if features := conditions.describe_signature(row, condition):
            writer = row.writer if row.role is Role.KNOWN else None
            yield EncodedSample(row.line_number, row.document, features, writer, Kind.SIGNATURE)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1)
    arguments, method = parser.parse_args(), SignatureMethod()
    results, counts, seconds = defaultdict(list), defaultdict(list), []
    for known_rows, rows in group_rows_by_writer(arguments.manifests, arguments.every):
        known = list(encode_rows(known_rows, conditions.keep_unchanged))
        index = SignatureIndex(known)
        questioned_by_condition = {
            name: list(encode_rows(rows, condition))
            for name, condition in conditions.CONDITIONS.items()
        }
        if questioned := questioned_by_condition["unchanged"]:
            start = time.process_time()
            method.rank_writers(IdentificationInput(known, questioned[:1]))
            seconds.append(time.process_time() - start)
            genuine_ids = {
                row.line_number for row in rows if row.truth == SignatureGroundTruth.GENUINE
            }
            for flagged_ids in (
                index.find_duplicate_ids(sample)
                for sample in questioned
                if sample.sample_id in genuine_ids
            ):
                counts["Genuine pairs warned of"] += [
                    sample.sample_id in flagged_ids for sample in known
                ]
        rankings = iter(
            method.rank_writers(
                IdentificationInput(
                    known,
                    [sample for samples in questioned_by_condition.values() for sample in samples],
                )
            )
        )
        for name, questioned in questioned_by_condition.items():
            candidates = {sample.sample_id: next(rankings).candidates[0] for sample in questioned}
            for row in rows:
                candidate = candidates.get(row.line_number)
                values = (candidate.score, candidate.ratio.log10) if candidate else (-np.inf, None)
                results[name].append((row.truth == SignatureGroundTruth.GENUINE, *values))
        source_rows = known_rows[:: max(1, arguments.every // 2)]
        for name, simulate in (
            ("Copies found", conditions.simulate_pasted_copy),
            ("Tracings found", conditions.simulate_tracing),
        ):
            detections = [
                copy.sample_id in index.find_duplicate_ids(copy)
                for copy in encode_rows(source_rows, simulate)
            ]
            counts[name] += detections + [False] * (len(source_rows) - len(detections))
    print("| condition | equal error | Cllr | withheld | simulations at 100 | genuine at 1/100 |")
    for name, result_rows in results.items():
        labels, scores, log10_lrs = np.array(result_rows, float).T
        is_genuine, filled_lrs = labels > 0, np.nan_to_num(log10_lrs)
        equal_error_rate = DetCurve.from_scores(scores, is_genuine).equal_error_rate
        print(
            f"| {name} | {equal_error_rate:.1%} | {compute_cllr(filled_lrs, is_genuine):.2f} "
            f"| {np.isnan(log10_lrs).mean():.0%} | {(filled_lrs[~is_genuine] >= 2).sum()} of "
            f"{(~is_genuine).sum()} "
            f"| {(filled_lrs[is_genuine] <= -2).sum()} of {is_genuine.sum()} |"
        )
    for name, hits in counts.items():
        print(f"{name}: {sum(hits)} of {len(hits)} ({np.mean(hits):.1%})")
    print(f"A person's first weighing, with the check for copies: {np.median(seconds):.2f} CPU s")


if __name__ == "__main__":
    main()
