"""Where in the report each warning's evidence stands."""

from dataclasses import dataclass

from eightstep.checks.evidence import Numbers, Plot, Shown
from eightstep.checks.findings import Finding
from eightstep.figures.canvas import Picture
from eightstep.report.results import Results


@dataclass(frozen=True)
class Exhibit:
    """A warning in its step. The first to rest on some numbers or a plot of its own has them beside it."""

    finding: Finding
    numbers: Numbers | None = None
    picture: Picture | None = None


@dataclass(frozen=True)
class Exhibits:
    """The model is empty for what is about no one model."""

    results: Results

    def anchor(self, step: int, model: str, name: str) -> str:
        """Models go by number, since a name may hold what an address cannot."""
        return f"{name}-{step}" + (f"-{list(self.results.models).index(model) + 1}" if model else "")

    def anchor_of(self, finding: Finding, model: str) -> str:
        assert finding.evidence
        step = finding.evidence.step if isinstance(finding.evidence, Shown) else finding.step
        return self.anchor(step, model, finding.evidence.name)

    def anchors(self, finding: Finding, models: list[str]) -> dict[str, str]:
        """For a finding that these models share. Each has evidence of its own."""
        if not models:
            return {"": self.anchor_of(finding, "")}
        own = {model: self.results.models[model].findings for model in models}
        return {model: self.anchor_of(findings[findings.index(finding)], model) for model, findings in own.items()}

    def _pictures(self, step: int, model: str) -> dict[str, Picture]:
        return {own.path.stem: own for own in self.results.pictures if own.place == (step, model)}

    def headlines(self) -> dict[str, Picture]:
        """The primary model's figures that stand among the answers, and not in its step."""
        pictures = self._pictures(6, self.results.primary.name)
        names = ["forest", "levels", "visits", *["regression"] * bool(self.results.primary.model.smooths)]
        return {name: pictures[name] for name in names if name in pictures}

    def warnings(self, step: int, model: str) -> list[Exhibit]:
        findings = self.results.models[model].findings if model else self.results.findings
        found, seen = [], set()
        for finding in (finding for finding in findings if finding.step == step and finding.evidence):
            evidence = None if (anchor := self.anchor_of(finding, model)) in seen else finding.evidence
            seen.add(anchor)
            picture = self._pictures(step, model)[evidence.name] if isinstance(evidence, Plot) else None
            found.append(Exhibit(finding, evidence if isinstance(evidence, Numbers) else None, picture))
        return found

    def figures(self, step: int, model: str) -> dict[str, Picture]:
        """Those that belong to no warning, by their anchors."""
        taken = [own.picture for own in self.warnings(step, model)] + list(self.headlines().values())
        pictures = self._pictures(step, model).items()
        return {self.anchor(step, model, name): picture for name, picture in pictures if picture not in taken}
