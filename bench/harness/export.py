"""A table's export in each format, beside DuckDB's."""

from pathlib import Path

from harness import peer, report
from harness.answers import compare
from harness.commands import execute, medians, note, output_lines
from harness.engines import AS_TSV, DuckDb, Rowmill
from harness.tools import COPY, Settings

# Each of our formats, and the one of DuckDB's that it is set beside.
PEER_FORMATS = {"csv": "csv", "jsonl": "jsonl", "seqfile": "csv"}


def time_both(rowmill: Rowmill, duckdb: DuckDb, form: str, runs: int, folder: Path) -> list[str]:
    """The files have the names that duckdb.toml knows."""
    ours, theirs = folder / f"rowmill.{form.removesuffix('file')}", folder / f"duckdb.{PEER_FORMATS[form]}"

    def time_ours() -> float:
        ours.unlink(missing_ok=True)
        return rowmill.command("export", COPY.table, ours, "--as", form).seconds

    def time_theirs() -> float:
        theirs.unlink(missing_ok=True)
        steps = (duckdb.command(f"write {theirs.name}"), ["sync", theirs.name])
        return sum(execute(step, folder).seconds for step in steps)

    times = medians(runs, time_ours, time_theirs)
    sizes = [report.megabytes(file.stat().st_size) for file in (ours, theirs)]
    for file in (ours, theirs):
        if file.suffix == ".seq":
            rowmill.command("import", "restored", file)
            result = rowmill.scan("restored")
        else:
            result = output_lines(duckdb.command(f"read {file.name}", *AS_TSV), folder)
        with result as cells, rowmill.workload.answer_file.open("rb") as answer:
            compare(f"the export {file.name}", cells, answer)
        file.unlink()
    return [*peer.timings(form, *times), *sizes]


def measure(settings: Settings) -> str:
    rowmill, duckdb = settings.engines(COPY)
    rows = []
    with rowmill.serving():
        for form in PEER_FORMATS:
            note(f"export: timing {form}")
            rows.append(time_both(rowmill, duckdb, form, settings.runs, settings.scratch))
    table = report.table(["Format", "rowmill, s", "DuckDB, s", "Speed", "rowmill, MB", "DuckDB, MB"], rows)
    return f"## Export\n\n`seqfile` is set beside DuckDB's CSV.\n\n{table}"
