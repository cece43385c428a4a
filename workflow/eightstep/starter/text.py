"""The config as text. A line that starts with one # is a setting that runs once the # is gone; prose has two."""

import textwrap

from eightstep.checks.values import screen_table
from eightstep.data.categories import is_category
from eightstep.data.names import has_word
from eightstep.data.stacking import with_rows_of_file
from eightstep.data.syntax import quoted
from eightstep.data.yaml_text import as_yaml, flow_map
from eightstep.model.families.gaussian import Gaussian
from eightstep.starter.outcome import Response
from eightstep.starter.predictors import Choice
from eightstep.starter.reading import Reading
from eightstep.wording import joined


def formula(response: Response, choice: Choice, terms: list[str]) -> str:
    offset = [f"offset(log({quoted(response.exposure)}))"] if response.exposure else []
    groups = [f"(1 | {quoted(name)})" for name in choice.groups]
    groups = response.studies.terms if response.studies else groups
    left = response.followed.left if response.followed else quoted(response.name)
    left = quoted(response.studies.pooled) if response.studies and response.studies.pooled else left
    return f"{left} ~ {' + '.join([*(terms or ['1']), *offset, *groups])}"


def _used(response: Response, choice: Choice) -> list[str]:
    return [*response.columns, *choice.predictors, *choice.groups, *filter(None, [choice.visit, choice.subject])]


def _with_gaps(reading: Reading, choice: Choice) -> list[str]:
    return [name for name in choice.predictors if reading.frame[name].hasnans]


def _listed(reading: Reading, response: Response, choice: Choice) -> dict[str, list[str]]:
    return {name: codes for name, codes in reading.missing.items() if name in _used(response, choice)}


def notices(reading: Reading, response: Response, choice: Choice) -> list[str]:
    """What was assumed, and any warning that a run will give about the table's values."""
    lines, listed = list(response.notes), _listed(reading, response, choice)
    if listed:
        lines.append(f"These look like codes for a missing value, and are listed in data.missing: {flow_map(listed)}")
    if gaps := _with_gaps(reading, choice):
        lines.append(f"The gaps in {joined(gaps)} are imputed, so that no row is lost to them.")
    if choice.coded:
        lines.append(f"The numbers in {joined(choice.coded)} are taken as categories.")
    visits = [name for name in choice.predictors if has_word(name, r"a?visit\w?|week|month|day|wave")]
    if visits and choice.groups and response.family == Gaussian.name and not choice.visit:
        lines.append(
            f"If {visits[0]} numbers planned visits, the model key `repeated` suits them better than a group term."
        )
    if choice.left_out:
        lines.append(f"Left out, for the reasons at the end of the config: {joined(choice.left_out)}")
    labels = [name for name in choice.predictors if name in choice.coded or is_category(reading.frame[name])]
    slopes = [name for name in choice.predictors if name not in labels]
    findings = screen_table(
        reading.table,
        _used(response, choice),
        response.name,
        slopes,
        labels + choice.groups + [*filter(None, [response.person, choice.subject])],
    )
    warnings = [f"{finding.private_message} {finding.advice}" for finding in findings if finding.status != "pass"]
    return lines + [with_rows_of_file(own, reading.table.settings.stack) for own in warnings]


def _prose(text: str, indent: str = "") -> list[str]:
    return [f"{indent}## {line}" for line in textwrap.wrap(" ".join(text.split()), 110)]


def _data(reading: Reading, response: Response, choice: Choice) -> list[str]:
    settings = reading.table.settings.model_dump(include={"path", "sheet", "encoding"}, exclude_none=True)
    lines = [f"  {key}: {as_yaml(value)}" for key, value in settings.items()]
    if stack := reading.table.settings.stack:
        columns = ", ".join(f"{as_yaml(name)}: {number}" for name, number in stack.columns.items())
        lines += ["  stack:  # a row for each visit", f"    columns: {{{columns}}}"]
        lines += [f"    values: {as_yaml(stack.values)}", f"    names: {as_yaml(stack.names)}"]
    if listed := _listed(reading, response, choice):
        lines += _prose("These look like codes for a missing value. If a column's are real, make its list [].", "  ")
        lines.append(f"  missing: {flow_map(listed)}")
    else:
        lines.append(f"  # missing: {flow_map({response.name: [-99]})}  # each column's codes for a missing value")
    derived = ", ".join(f"{as_yaml(name)}: {as_yaml(source)}" for name, source in response.derive.items())
    lines += [f"  derive: {{{derived}}}"] * bool(derived)
    if response.levels:
        order = "from the lowest" if response.levels[2:] else "the second is the event"
        lines.append(f"  levels: {flow_map({response.name: response.levels})}  # {order}")
    amounts = [name for name in _used(response, choice) if reading.frame[name].dtype.kind == "f"]
    amounts = [
        name
        for name in amounts
        if reading.frame[name].nunique() > 2
        and name not in [*choice.coded, *choice.groups, response.person, choice.subject]
    ]
    lines += [f"  # units: {{{as_yaml(name)}: units}}  # for labels and sentences" for name in amounts[:1]]
    if where := reading.table.settings.where:
        return [*lines, f"  where: {as_yaml(where)}  # the other rows had no chance of an event"]
    where = as_yaml(f"not is_missing({quoted(response.name)})")
    return [*lines, f"  # where: {where}  # keeps only the rows for which this is true"]


def _model(name: str, formula: str, choice: Choice, **settings: str | None) -> list[str]:
    given = [f"    {key}: {as_yaml(value)}" for key, value in settings.items() if value]
    if choice.subject and choice.visit:
        given.append(f"    repeated: {{subject: {as_yaml(choice.subject)}, visit: {as_yaml(choice.visit)}}}")
    return [f"  {name}:", f"    formula: {as_yaml(formula)}", *given] if given else [f"  {name}: {as_yaml(formula)}"]


def _studies(response: Response) -> list[str]:
    if not response.studies:
        return []
    return [f"study: {flow_map({'public': response.studies.groups})}  # their names are shown in the report", ""]


def config_text(reading: Reading, response: Response, choice: Choice) -> str:
    main, other = formula(response, choice, choice.terms), response.other_family
    gaps = _with_gaps(reading, choice)
    focus = [f"# focus: [{as_yaml(name)}]  # the predictors that you ask about" for name in choice.predictors[:1]]
    lines = [
        f"title: {as_yaml(f'What is associated with {response.name}')}",
        '# questions: ["What do you want to know?"]  # shown at the top of the report',
        "",
        "data:",
        *_data(reading, response, choice),
        "",
        *(
            [f"study: {{id: {as_yaml(response.person)}}}  # whose rows continue each other", ""]
            if response.person
            else []
        ),
        *_studies(response),
        *([f"study: {{arm: {as_yaml(choice.arm)}}}  # what is compared, at each visit", ""] if choice.arm else []),
        *(line for note in response.notes for line in _prose(note)),
        f"family: {response.family}  # because {response.reason}",
        *focus,
        *[f"impute: true  # fills the gaps in {' '.join(joined(gaps).split())}"] * bool(gaps),
        "",
        "## The first model gives the answers. Choose its predictors by what you know of the subject:",
        "## these are simply the table's usable columns, in order. Default priors scale with the data.",
        *(
            _prose("C() takes numbers as categories. For a real amount, drop it and give a unit.")
            if choice.coded
            else []
        ),
        "models:",
        *_model("main", main, choice, **response.settings),
        *(_model(other, main, choice, family=other, **response.settings) if other else []),
        *(
            _model(
                "no_predictors",
                formula(response, choice, Choice(visit=choice.visit).terms),
                choice,
                **response.settings,
            )
            if choice.predictors and not response.studies
            else []
        ),
        *(["", "## Columns that were left out:"] if choice.left_out else []),
        *(f"##   {name}: {' '.join(why.split())}" for name, why in choice.left_out.items()),
    ]
    return "\n".join(lines) + "\n"
