"""The order of an outcome's levels, where their words give it."""

from eightstep.data.names import words

_SCALES = [
    "none absent no minimal slight some mild moderate marked severe very_severe extreme critical",
    "none very_low low lower medium med middle moderate intermediate high higher very_high",
    "very_poor very_bad poor bad fair average good very_good excellent",
    "strongly_disagree disagree somewhat_disagree neutral neither neither_agree_nor_disagree somewhat_agree agree "
    "strongly_agree",
    "very_dissatisfied dissatisfied neutral satisfied very_satisfied",
    "never rarely seldom occasionally sometimes often frequently very_often usually always",
    "much_worse worse same unchanged no_change better improved much_better much_improved",
    "very_unlikely unlikely somewhat_likely likely very_likely",
    "not_at_all a_little somewhat moderately quite_a_bit a_lot very_much extremely",
    "small medium large",
    "i ii iii iv v vi vii",
]


def order_by_meaning(levels: list[str]) -> list[str] | None:
    """From the lowest, if all are steps of one common scale."""
    keys = {
        level: "_".join(word for word in words(level) if word not in ("stage", "grade", "class")) for level in levels
    }
    for scale in (scale.split() for scale in _SCALES):
        if set(keys.values()) <= set(scale) and len(set(keys.values())) == len(levels):
            return sorted(levels, key=lambda level: scale.index(keys[level]))
    return None
