"""Speed of the core and the command line. Each benchmark yields table rows."""

import os
import resource
import statistics
import subprocess
import sys
import time

import cv2
from PIL import Image

from tools.benchmarks.speed import cases
from workbench.core.case.case import Case
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.io import read_page
from workbench.core.likelihood_ratio.model_file import load_bundled_model
from workbench.core.vocabulary import Role


def run_command(*arguments, cores=None):
    """Run a command; return wall seconds, total CPU seconds and the largest process's peak MB."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "workbench", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=cores and (lambda: os.sched_setaffinity(0, cores)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_command(label, *arguments, cores=None):
    return label, *run_command(*arguments, cores=cores)


def measure_user_cpu_seconds(function, *arguments):
    start = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    function(*arguments)
    return resource.getrusage(resource.RUSAGE_SELF).ru_utime - start


def measure_form(data_directory, directory):
    cv2.setNumThreads(1)
    method, rows = DefaultMethod(load_bundled_model()), cases.read_form_rows(data_directory)

    def encode_row(row):
        page_layout = analyse_page(read_page(row.path.read_bytes(), 0)).page_layout
        return EncodedSample(
            row.line_number, row.path.name, method.extract_features([page_layout]), row.writer
        )

    known = [encode_row(row) for row in rows if row.role == Role.KNOWN]
    pipeline_seconds, sift_seconds = [], []
    for row in (row for row in rows if row.role == Role.QUESTIONED):
        pipeline_seconds.append(
            measure_user_cpu_seconds(
                lambda row: method.rank_writers(IdentificationInput(known, [encode_row(row)])), row
            )
        )
        grey = cv2.imread(str(row.path), cv2.IMREAD_GRAYSCALE)
        sift_seconds.append(
            measure_user_cpu_seconds(cv2.SIFT_create().detectAndCompute, grey, None)
        )
    yield "a whole form, from file to ranking", statistics.mean(pipeline_seconds), "s of user CPU"
    yield "SIFT alone on the same form", statistics.mean(sift_seconds), "s of user CPU"
    yield "the first as a share of the second", sum(pipeline_seconds) / sum(sift_seconds), ""


def measure_single_files(data_directory, directory):
    first_path, second_path = (row.path for row in cases.read_form_rows(data_directory)[:2])
    yield "`--help`", *min(run_command("--help") for _ in range(5))
    # Warm-up: the first start compiles the bytecode.
    run_command("compare", first_path, second_path)
    yield time_command("segment a form", "segment", first_path)
    yield time_command("features of a form", "features", first_path)
    yield time_command("read a form", "read", first_path)
    yield time_command("compare two forms", "compare", first_path, second_path)
    yield time_command(
        "evaluate a trial of 40 forms", "evaluate", data_directory / "trials/iam-forms.csv"
    )


def time_import(label, directory, *files, cores=None):
    case = Case.create(directory / "added.case")
    try:
        return time_command(label, "add", case.path, "--unlabeled", *files, cores=cores)
    finally:
        case.path.unlink()


def measure_importing(data_directory, directory):
    yield time_import("add 20 pages", directory, *cases.list_csafe_pages(data_directory, 20))
    pages, single_core = cases.list_csafe_pages(data_directory, 100), [min(os.sched_getaffinity(0))]
    yield time_import("add 100 pages", directory, *pages)
    yield time_import("add 100 pages on one core", directory, *pages, cores=single_core)
    yield time_import("add A4 at 1200 dpi", directory, data_directory / cases.HUGE_SCAN_PATH)


def measure_long_files(data_directory, directory):
    """Import multi-page TIFFs of one form: at 300 dpi, and uncompressed in colour at 600 dpi."""
    page = Image.open(cases.read_form_rows(data_directory)[0].path).convert("L")
    large_page, path = page.resize((4961, 7016)).convert("RGB"), directory / "long.tif"
    for label, image, dpi, count in (
        ("add a TIFF of 10 forms", page, 300, 10),
        ("add a TIFF of 100 forms", page, 300, 100),
        ("add a TIFF of one colour page at 600 dpi", large_page, 600, 1),
        ("add a TIFF of 19 such pages, 2 GB", large_page, 600, 19),
    ):
        compression = "tiff_lzw" if image is page else "raw"
        extra_pages = [image] * (count - 1)
        image.save(path, append_images=extra_pages, dpi=(dpi, dpi), compression=compression)
        yield time_import(label, directory, path)
    path.unlink()


def time_report(label, case, *options, suffix=".pdf"):
    return time_command(label, "report", case, case.with_suffix(suffix), "--overwrite", *options)


@cases.requires_cases(cases.build_twenty_exhibit_case)
def measure_twenty_exhibits(data_directory, directory):
    case = cases.copy_case(cases.build_twenty_exhibit_case(data_directory, directory))
    run_command("check", case)  # `add` also runs the checks.
    yield time_command("identify among 20 exhibits", "identify", case)
    yield time_report("report of 20 exhibits", case)
    yield time_report("the same as DOCX", case, suffix=".docx")
    yield time_report("the same PDF with its plots", case, "--plots")
    yield time_command("identify by structural", "identify", case, "--method", "structural")
    yield time_command(
        "identify by word-svm, reading each page", "identify", case, "--method", "word-svm"
    )
    yield time_report("report of 20 exhibits with all three methods", case)
    yield time_command("verify 20 exhibits", "verify", case)


@cases.requires_cases(cases.build_thousand_line_case)
def measure_thousand_lines(data_directory, directory):
    case = cases.copy_case(cases.build_thousand_line_case(data_directory, directory))
    yield time_command("identify 1,000 lines, not yet checked for copies", "identify", case)
    yield time_command("identify 1,000 lines that have been checked", "identify", case)
    yield time_command("group 1,000 lines", "group", case)


@cases.requires_cases(cases.build_case_with_opinions)
def measure_hundred_opinions(data_directory, directory):
    case, table = (
        cases.copy_case(cases.build_case_with_opinions(data_directory, directory)),
        directory / "table.csv",
    )
    yield time_command("list the questions, with 100 opinions on 1,000 lines", "questions", case)
    yield time_report("issue their report", case, "--issue")
    yield time_command(
        "export their 93,000 results", "export", case, "results", table, "--overwrite"
    )


@cases.requires_cases(cases.create_large_case_builder(0, 1_000, 10_000))
def measure_large_cases(data_directory, directory):
    page = cases.read_form_rows(data_directory)[0].path
    for size in (0, 1_000, 10_000):
        case = cases.copy_case(cases.build_large_case(directory, size))
        if size:
            yield time_command(f"list {size:,} documents", "list", case)
            yield time_command(f"identify one sample among {size:,}", "identify", case)
            yield time_report(f"report of {size:,} exhibits, with their first check", case)
            yield time_command(f"verify {size:,} documents", "verify", case)
            yield time_command(
                f"purge one of {size:,}", "purge", case, "K77", "--reason", "A mistake."
            )
        yield time_command(f"enroll one more among {size:,}", "add", case, "--writer", "New", page)


@cases.requires_cases(cases.create_large_case_builder(0, 10_000, 100_000))
def measure_searching(data_directory, directory):
    case = cases.copy_case(cases.build_large_case(directory, 0))
    for size in (10_000, 100_000):
        searched_path = cases.build_large_case(directory, size).path
        yield time_command(
            f"search another case of {size:,} samples", "search", case, searched_path
        )


BENCHMARKS = (
    measure_single_files,
    measure_importing,
    measure_long_files,
    measure_twenty_exhibits,
    measure_thousand_lines,
    measure_hundred_opinions,
    measure_large_cases,
    measure_searching,
)
