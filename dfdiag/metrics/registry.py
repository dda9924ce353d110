"""The metrics that have names, and finding the one that a caller means."""

from collections.abc import Callable
from dataclasses import replace

from dfdiag.errors import InputError, as_list, listing, nearest
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.statistics import Statistic

REGISTRY: dict[str, Metric] = {}
DEFAULT = {"ratings": "auc", "findings": "afroc"}
ALIASES = {"recall": "sensitivity", "tpr": "sensitivity", "tnr": "specificity", "precision": "ppv", "roc_auc": "auc"}
# A result holds only a metric's name, so its chart looks here for the latest of the caller's own to have that name.
_OWN: dict[str, Metric] = {}


def register(*metrics: Metric) -> None:
    REGISTRY.update((metric.name, metric) for metric in metrics)


def suited(kind: str, condition: Callable[[Statistic], bool] = lambda statistic: True) -> list[Metric]:
    forms = (_for_kind(metric, kind) for metric in REGISTRY.values())
    return [metric for metric in forms if metric.statistic.suits(kind) and condition(metric.statistic)]


def _for_kind(metric: Metric, kind: str) -> Metric:
    other = metric.statistic.on_findings
    return replace(metric, statistic=other) if other and kind == "findings" else metric


def folded(metric: object) -> str:
    name = str(getattr(metric, "name", getattr(metric, "__name__", metric))).lower()
    return ALIASES.get(name, name)


def named(name: str) -> Metric | None:
    """Look a name or an alias up, in any letter case. The metric keeps the name that was asked for."""
    found = REGISTRY.get(name) or next((m for m in REGISTRY.values() if m.name.lower() == folded(name)), None)
    if found is None or found.name == name:
        return found
    return replace(found, name=name, label="" if name.lower() in ("recall", "precision") else found.label)


def described(name: str) -> Metric:
    """Give what is known of a name in a result, if only the name itself."""
    return _OWN.get(name) or named(name) or Metric(name if name.strip() else "?", Statistic())


def option_names(wanted: object) -> list[str]:
    """List the keywords that the metrics of a `metric=` argument take."""
    metrics = (named(one) if isinstance(one, str) else one for one in as_list(wanted))
    return [option.name for metric in metrics if isinstance(metric, Metric) for option in metric.options]


def find(wanted: object, kind: str) -> Metric:
    """Take a name, a `Metric` or a plain function, for ratings or for findings."""
    if callable(wanted):
        name = getattr(getattr(wanted, "func", wanted), "__name__", type(wanted).__name__)
        wanted = Metric.of_ratings(name, wanted)
    found = named(wanted) if isinstance(wanted, str) else wanted
    known = [metric.name for metric in suited(kind)]
    if not isinstance(found, Metric):
        raise InputError(
            f"metric={wanted!r} is not known.{nearest(wanted, [*known, *ALIASES])} For {kind}, pass a Metric, or one "
            f"of {listing(known, most=60)}."
        )
    found = _for_kind(found, kind)
    if not found.statistic.suits(kind):
        step = "Call highest_rating() first" if kind == "findings" else "Call match() first"
        if "agreement" in (kind, found.statistic.kind):
            step = "Use metrics()" if kind == "agreement" else "Use agreement()"
        raise InputError(
            f"The metric {found.name!r} is for {found.statistic.kind}. {step}, or pass one of "
            f"{listing(known, most=60)}."
        )
    if found is wanted:
        _OWN[found.name] = found
    else:
        _OWN.pop(found.name, None)
    return found
