"""Turns figures into the benchmark's tables, in Markdown. A figure's key is PART/MONITOR."""

from collections.abc import Callable
from dataclasses import dataclass

from workloads import Figures

MONITORS = "sworn", "floor", "Landlock", "AppArmor", "strace", "auditd", "Tetragon"

# Gives a figure for a monitor, or raises KeyError if that was not measured.
Formula = Callable[[Figures, str], float]


def plain(key: str) -> Formula:
    return lambda figures, monitor: figures[f"{key}/{monitor}"]


def added(key: str) -> Formula:
    bare = f"{key.split()[0]}/nothing"
    return lambda figures, monitor: figures[f"{key}/{monitor}"] - figures[bare]


def percent(key: str) -> Formula:
    return lambda figures, monitor: 100 * added(key)(figures, monitor) / figures[f"{key}/nothing"]


def ratio(above: Formula, below: Formula) -> Formula:
    return lambda figures, monitor: above(figures, monitor) / below(figures, monitor)


def against_ten(policy: str) -> Formula:
    """To two places, which is what the aim of 1.00 means."""
    exact = ratio(added(f"open {policy} rules"), added("open 10 rules"))
    return lambda figures, monitor: round(exact(figures, monitor), 2)


@dataclass(frozen=True)
class Row:
    title: str
    formula: Formula
    form: str = "{:z,.0f}"
    bare: str = ""

    def cell(self, figures: Figures, monitor: str) -> str:
        try:
            return self.form.format(self.formula(figures, monitor))
        except KeyError:
            return ""


@dataclass(frozen=True)
class Goal:
    row: Row
    must: float
    aim: float

    def standing(self, figures: Figures) -> str:
        value = self.row.formula(figures, "sworn")
        sign = -1 if self.aim > self.must else 1
        if sign * value <= sign * self.aim:
            return "aim met"
        return "must met" if sign * value <= sign * self.must else "MISSED"


GOALS = [
    Goal(Row("Instructions added per open", added("open")), 5_000, 2_600),
    Goal(Row("Per open by an unwatched process", added("open unwatched")), 700, 300),
    Goal(Row("Per fork and exec", added("spawn")), 80_000, 30_000),
    Goal(Row("Added to the build", percent("build"), "{:z.2f}%"), 2, 0.5),
    Goal(Row("10,000 rules against 10, added per open", against_ten("own"), "{:.2f}×"), 1.1, 1),
    Goal(Row("The same, if only ten of them decide", against_ten("10000"), "{:.2f}×"), 1.1, 1),
    Goal(Row("Compiling those 10,000 rules", plain("compile"), "{:.2f} s"), 1, 0.2),
    Goal(Row("Log bytes per event on the build, `lsm`", plain("build bytes"), "{:.1f}"), 30, 12),
    Goal(Row("Log bytes per event on the build, natively", plain("native bytes"), "{:.1f}"),
         30, 12),
    Goal(Row("Collector's throughput on one core", plain("collector"), "{:.1f} M/s"), 2, 5),
    Goal(Row("Events lost by two processes opening for 30 s", plain("lost")), 0, 0),
    Goal(Row("Memory of one run, `lsm`", plain("memory"), "{:.1f} MiB"), 48, 24),
    Goal(Row("Memory of one run, natively", plain("native memory"), "{:.1f} MiB"), 48, 24),
    Goal(Row("`run -- true` natively, start to receipt", plain("start"), "{:.0f} ms"), 300, 100),
]

COSTS = [
    Row("Open and close", added("open"), bare="open"),
    Row("The same, unwatched", added("open unwatched"), bare="open"),
    Row("The same, under 10 rules", added("open 10 rules"), bare="open"),
    Row("The same, under 10,000 rules", added("open 10000 rules"), bare="open"),
    Row("The same, each file under its own", added("open own rules"), bare="open"),
    Row("The same, listed in random order", added("open shuffled rules"), bare="open"),
    Row("Create, write, rename, unlink", added("churn"), bare="churn"),
    Row("Fork, exec, wait", added("spawn"), bare="spawn"),
    Row("The same, unwatched", added("spawn unwatched"), bare="spawn"),
    Row("Connect, accept, close", added("connect"), bare="connect"),
    Row("`make`, per source file", percent("build"), "{:z.2f}%", bare="build"),
    Row("`git status`", percent("status"), "{:z.2f}%", bare="status"),
    Row("Start and close, once", added("empty")),
    Row("Log bytes per open", plain("open bytes"), "{:,.1f}"),
]

WALL_TITLES = {"open": "Open and close", "churn": "Create, write, rename, unlink",
               "spawn": "Fork, exec, wait", "connect": "Connect, accept, close",
               "build": "`make`, per source file", "status": "`git status`"}


def table(head: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(head, *rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
             for row in (head, rule, *rows))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def goals(figures: Figures) -> str:
    return table(["With `default`, every event logged", "Measured", "Must", "Aim", ""], [
        [goal.row.title, cell, *map(goal.row.form.format, (goal.must, goal.aim)),
         goal.standing(figures)]
        for goal in GOALS if (cell := goal.row.cell(figures, "sworn"))])


def costs(figures: Figures) -> str:
    monitors = [name for name in MONITORS if any(row.cell(figures, name) for row in COSTS)]
    return table(["Instructions added", "to", *monitors], [
        [row.title, Row("", plain(row.bare)).cell(figures, "nothing"), *cells]
        for row in COSTS if any(cells := [row.cell(figures, name) for name in monitors])])


def wall_clock(figures: Figures) -> str:
    rows = []
    for name, title in WALL_TITLES.items():
        if bare := figures.get(f"wall {name}/nothing"):
            watched = figures[f"wall {name}/sworn"]
            rows.append([title, f"{bare * 1e6:,.1f}", f"{watched * 1e6:,.1f}",
                         f"{watched / bare:.2f}×"])
    return table(["Wall clock on `tracepoint`, µs", "nothing", "sworn", "Ratio"], rows)


def starts(figures: Figures) -> str:
    titles = {"start": "First run, which loads the programs", "later start": "Beside another run"}
    return table(["`run -- true`, ms", "Wall clock", "Processor"], [
        [title, *(f"{figures[f'{key}{kind}/sworn']:,.0f}" for kind in ("", " processor"))]
        for key, title in titles.items() if f"{key}/sworn" in figures])


def report(figures: Figures) -> str:
    return "\n".join(filter(None, (part(figures) for part in (goals, costs, wall_clock, starts))))
