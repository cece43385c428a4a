"""Templates to pages that hold all that they need."""

import base64
import re
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from eightstep.report import answers, sentences, synthesis, tables, verdicts
from eightstep.report.exhibits import Exhibits
from eightstep.report.explorer import explorer_data
from eightstep.report.methods import methods
from eightstep.report.results import STEPS, Results
from eightstep.wording import counted, joined

_NUMBER = re.compile(r"(over |under )?[-−\d–][\d.,e+−%]*( to .*)?")


def _embedded(path: Path) -> Markup:
    return Markup("data:image/png;base64," + base64.b64encode(path.read_bytes()).decode())


def _with_code(text: str) -> Markup:
    """Advice sets off config lines with backticks."""
    return Markup(re.sub(r"`` (.+?) ``|`(.+?)`", lambda found: f"<code>{found[1] or found[2]}</code>", escape(text)))


def _numeric(cells: Any) -> bool:
    return all(_NUMBER.fullmatch(str(cell)) for cell in cells)


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"embedded": _embedded, "with_code": _with_code, "joined": joined, "counted": counted}
_templates.tests["numeric"] = _numeric
_templates.globals["steps"] = STEPS


def render(page: str, **values: Any) -> str:
    return _templates.get_template(f"{page}.html").render(values)


def render_report(results: Results) -> str:
    return render(
        "report",
        title=results.config.title,
        results=results,
        exhibits=Exhibits(results),
        answers=answers.answers(results),
        overwritten=sentences.definitions(results.primary, results.written.data.derive, only_overwritten=True),
        scope_of=lambda own: sentences.scope(own, results.units),
        synthesis=synthesis.sentences(results.primary, results.units) if results.primary.synthesis else [],
        verdicts=verdicts,
        tables=tables,
        methods=methods(results),
        explorer=explorer_data(results),
        config=yaml.safe_dump(
            results.written.model_dump(exclude_unset=True, by_alias=True), sort_keys=False, allow_unicode=True
        ),
    )
