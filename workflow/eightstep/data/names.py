"""What a column's name hints at."""

import re


def words(name: str) -> list[str]:
    """patientID, patient_id and Patient ID 2 have the same."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def has_word(name: str, pattern: str) -> bool:
    """Whether a word of the name, or its singular, is one of the pattern's."""
    return any(re.fullmatch(f"(?:{pattern})s?", word) for word in words(name))


TIME = (
    r"\w*time|\w*year|yr|month|mo|week|wk|day|hour|hr|minute|second|date|t|"
    "visit|wave|period|occasion|session|round|cycle|quarter|trial|age"
)
STUDY = r"study|studie|trial|author|paper|publication|citation|source|reference"
VARIANCE = r"vi?|var|variance|var_\w+|\w+_(?:var|variance)"
COUNT = (
    r"n|nr?of\w+|num\w*|\w*count|freq\w*|\w*visit|\w*children|\w*kid|sibling|sib|parity|birth|cases|deaths|events|"
    "fall|admission|seizure|episode|claim|accident|error|room|bed|bedroom|bath|bathroom|cyl|cylinder|gear|stories"
)
MEASUREMENT = (
    r"\w*score|rating|scale|index|point|mark|pct|percent\w*|\w*dose|dosage|conc\w*|mg|ml|kg|cm|mm|amount|\w*size|"
    r"\w*weight|wt|height|length|width|depth|distance|temp|temperature|pressure|[sd]?bp|bmi|iq|income|wage|price|"
    "cost|rate|speed|pain|exper|experience|tenure"
)


def is_named(name: str, pattern: str) -> bool:
    """As a whole, with _ between its words."""
    return re.fullmatch(pattern, "_".join(words(name))) is not None


def is_named_like_ratio(name: str) -> bool:
    return has_word(name, "a?or|a?rr|a?hr|irr|ratio") and not has_word(name, r"log\w*|ln\w*")


def is_named_like_number_of(name: str) -> bool:
    return words(name)[:1] in (["n"], ["no"], ["num"], ["number"])


def is_named_like_quantity(name: str) -> bool:
    return has_word(name, f"{TIME}|{COUNT}|{MEASUREMENT}")
