"""The report: one HTML page that needs no other file."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Sequence
from html import escape

from validation.plots import plot
from validation.runs import Result
from validation.study import Study

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-top: 1px solid #ccd3dc; margin-top: 2.5rem; padding-top: 1.5rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { border-bottom: 1px solid #e2e6ec; padding: 0.25rem 1.2rem 0.25rem 0; text-align: left }
img { width: 100% }
small { color: #5b6675 }
.pass { color: #146c36 }
.fail { color: #b3142a; font-weight: 600 }
"""


def marked(text: str, holds: bool) -> str:
    return f'<span class="{"pass" if holds else "fail"}">{escape(text)}</span>'


def table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """`heads` are text, and the cells of `rows` are HTML."""
    head = "".join(f"<th>{escape(text)}</th>" for text in heads)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def error_cell(study: Study, result: Result, name: str) -> str:
    if result.measurement is None:
        return marked("no result", holds=False)
    limit = study.case.limit(name, result.run.cells)
    error = marked(f"{result.measurement.errors[name]:.3g}%", study.holds(result, name))
    return error if limit is None else f"{error} <small>≤ {limit:g}</small>"


def order_cell(study: Study, name: str) -> str:
    order, least = study.order(name), study.least_order(name)
    if order is None:
        return ""
    if least is None:
        return f"{order:.2f}"
    return f"{marked(f'{order:.2f}', study.converges(name))} <small>≥ {least:g}</small>"


def summary_row(study: Study) -> list[str]:
    name, passed = escape(study.case.name), not study.failures()
    first = next(iter(study.case.tolerances))
    return [
        f'<a href="#{name}">{name}</a>',
        marked("passed" if passed else "failed", passed),
        escape(first),
        escape(study.results[-1].run.label),
        error_cell(study, study.results[-1], first),
        order_cell(study, first),
    ]


def run_row(result: Result) -> list[str]:
    figures = f"{1000 * result.cell_size:.3g}", f"{1000 * result.mean_step:.3g}"
    cost = f"{result.particles:,}", f"{result.seconds:.1f}"
    return [escape(result.run.label), *figures, escape(result.method), *cost]


def section(study: Study) -> str:
    case = study.case
    parts = [
        f'<h2 id="{escape(case.name)}">{escape(case.name)}</h2>',
        f"<p>{escape(case.description)}<br><b>Reference:</b> {escape(case.reference)}.</p>",
        *(f"<p>{marked(failure, holds=False)}</p>" for failure in study.failures()),
    ]
    if picture := plot(study):
        source = f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
        parts.append(f'<img alt="{escape(case.name)} against its reference" src="{source}">')
    errors = (
        [
            f"{escape(name)}<br><small>{escape(tolerance.meaning)}</small>",
            *(error_cell(study, result, name) for result in study.results),
            order_cell(study, name),
        ]
        for name, tolerance in case.tolerances.items()
    )
    parts.append(table(["error", *(result.run.label for result in study.results), "order"], errors))
    heads = ["run", "cell, mm", "mean step, ms", "viscosity method", "particles", "seconds"]
    parts.append(table(heads, (run_row(result) for result in study.results if result.measurement)))
    return "\n".join(parts)


def page(studies: Sequence[Study], conditions: str) -> str:
    passed = sum(not study.failures() for study in studies)
    verdict = marked(f"{passed} of {len(studies)} cases passed.", passed == len(studies))
    heads = ["case", "verdict", "main error", "last run", "its error", "order"]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>Undine validation</title><style>{STYLE}</style>",
        f"<h1>Undine validation</h1><p>{verdict} {escape(conditions)}</p>",
        table(heads, map(summary_row, studies)),
        *map(section, studies),
        "</html>\n",
    ]
    return "\n".join(parts)
