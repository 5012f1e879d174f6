"""Read state, decide, append: ten students join ten courses, each with a `decide` on two tags."""

from bench import Bench, figures, rate, show

# The work, our figure, the figure that it is compared with and what that is, and the floor of the ratio.
ROWS = [
    ("One task", "1 task deciding", "plain appends", "the same appends with no decision", 0.57),
    ("16 tasks, each with students and courses of its own", "16 tasks deciding", "1 task deciding", "one task", 3.6),
    ("16 tasks that want the same students and courses", "16 tasks contending", "1 task deciding", "one task", 0),
]


def run(bench: Bench) -> bool:
    """Returns whether every floor holds."""
    found = bench.medians(lambda: figures(bench.library, "decide", bench.empty("decide")))
    table, holds = [], True
    for work, ours, other, whose, floor in ROWS:
        ratio = found[ours] / found[other]
        holds &= ratio >= floor
        verdict = "" if not floor else f"{floor:.2g}×" + ("" if ratio >= floor else ", missed")
        table.append([work, rate(found[ours]), f"{rate(found[other])}, {whose}", f"{ratio:.2f}×", verdict])
    show("Deciding", ["work", "decisions", "compared with", "ratio", "floor"], table)
    return holds
