"""A word count by the streaming job, beside the same two commands in a pipeline with sort."""

import shutil
from io import BytesIO
from pathlib import Path

from harness import report
from harness.answers import compare
from harness.commands import execute, medians, note
from harness.engines import Rowmill
from harness.tools import Settings
from harness.workloads import JOBS, generate

WORDS_IN_A_LINE = 10
MAPPER = r"""env LC_ALL=C awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'"""
REDUCER = r"""env LC_ALL=C awk -F '\t' '
  $1 "" != word { if (NR > 1) print word "\t" n; word = $1 ""; n = 0 }
  { n += $2 }
  END { print word "\t" n }'"""
PIPELINE = f'{MAPPER} <wordcount.txt | LC_ALL=C sort -S 25% | {REDUCER} >"$1" && sync "$1"'


def measure(settings: Settings) -> str:
    job = next(job for job in JOBS if job.name == "wordcount")
    lines = settings.rows // WORDS_IN_A_LINE
    workload = generate(job, lines, settings.keys, settings.seed)
    answer = workload.answer_file.read_bytes().replace(b"\tcf:count\t", b"\t")
    rowmill, output = Rowmill(settings.scratch / "store", workload), settings.scratch / "counts"

    def check(subject: str, files: list[Path]) -> None:
        counts = b"".join(file.read_bytes() for file in files)
        compare(f"the word count of {subject}", BytesIO(counts), BytesIO(answer))

    def time_job() -> float:
        route = ["--input", job.source, "--output", f"text:{output}"]
        outcome = rowmill.command("run", "streaming", *route, f"-Dmapper={MAPPER}", f"-Dreducer={REDUCER}")
        check("the streaming job", sorted(output.glob("part-*")))
        shutil.rmtree(output)
        return outcome.seconds

    def time_pipeline() -> float:
        outcome = execute(["bash", "-o", "pipefail", "-c", PIPELINE, "bash", output], workload.folder)
        check("the pipeline", [output])
        output.unlink()
        return outcome.seconds

    note("streaming: timing the job")
    with rowmill.serving():
        ours, theirs = medians(settings.runs, time_job, time_pipeline)
    row = [f"{lines * WORDS_IN_A_LINE:,}", *map(report.seconds, (ours, theirs)), report.ratio(theirs / ours)]
    return f"## Streaming\n\n{report.table(['Words', 'rowmill, s', 'Pipeline, s', 'Speed'], [row])}"
