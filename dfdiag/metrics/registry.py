"""The metrics that have names, and finding the one that a caller means."""

from collections.abc import Callable
from dataclasses import replace

from dfdiag.errors import InputError, as_list, listing, nearest
from dfdiag.metrics.metric import Metric, PlainFunction
from dfdiag.metrics.statistics import Statistic

REGISTRY: dict[str, Metric] = {}
DEFAULT = {"ratings": "auc", "findings": "afroc"}
ALIASES = {"recall": "sensitivity", "tpr": "sensitivity", "tnr": "specificity", "precision": "ppv", "roc_auc": "auc"}
ALIASES |= {"auroc": "auc", "auprc": "average_precision", "pr_auc": "average_precision", "f1_score": "f1"}
# What ratings give at a threshold, if no metric is named.
AT_A_THRESHOLD = ("auc", "sensitivity", "specificity", "ppv", "npv", "accuracy", "f1")
# What three rates are called against a comparator that is no reference standard.
AGREEMENTS = {"ppa": "sensitivity", "npa": "specificity", "opa": "accuracy"}
# Metrics that one verb shows in its result, and that `metric=` does not take.
SHOWN_ONLY: dict[str, Metric] = {}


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
    metric = REGISTRY.get(name) or next((m for m in REGISTRY.values() if m.name.lower() == folded(name)), None)
    if metric is None or metric.name == name:
        return metric
    return replace(metric, name=name, label="" if name.lower() in ("recall", "precision") else metric.label)


def described(name: str) -> Metric:
    """Give what is known of a name in a result, if only the name itself."""
    return named(name) or SHOWN_ONLY.get(name) or Metric(name if name.strip() else "?", Statistic())


def label_to_store(metric: Metric) -> str | None:
    """Give the label of a caller's metric, unless a reader of the result would get it from the name."""
    return None if metric.label == described(metric.name).label else metric.label


def joining_classes(wanted: object) -> list[str]:
    """Name the metrics of a `metric=` argument that give one value for all the classes."""
    metrics = (named(one) if isinstance(one, str) else one for one in as_list(wanted))
    return [metric.name for metric in metrics if isinstance(metric, Metric) and metric.statistic.joins_classes]


def option_names(wanted: object) -> list[str]:
    """List the keywords that the metrics of a `metric=` argument take."""
    metrics = (named(one) if isinstance(one, str) else one for one in as_list(wanted))
    return [option.name for metric in metrics if isinstance(metric, Metric) for option in metric.options]


def find(wanted: object, kind: str) -> Metric:
    """Take a name, a `Metric` or a plain function, for ratings or for findings."""
    if callable(wanted):
        name = getattr(getattr(wanted, "func", wanted), "__name__", type(wanted).__name__)
        wanted = PlainFunction.of_ratings(name, wanted)
    metric = named(wanted) if isinstance(wanted, str) else wanted
    if isinstance(metric, Metric) and (form := _for_kind(metric, kind)).statistic.suits(kind):
        return form
    known = [metric.name for metric in suited(kind)]
    if not isinstance(metric, Metric):
        raise InputError(
            f"metric={wanted!r} is not known.{nearest(wanted, [*known, *ALIASES])} For {kind}, pass a Metric, or one "
            f"of {listing(known, most=60)}."
        )
    metric = _for_kind(metric, kind)
    step = "Call highest_rating() first" if kind == "findings" else "Call match() first"
    if kind == "findings" and metric.name in ("recall", "sensitivity", "tpr"):
        step = "The share of lesions found is 'lesion_sensitivity'. For that of cases, call highest_rating() first"
    if "agreement" in (kind, metric.statistic.kind):
        step = "Use metrics()" if kind == "agreement" else "Use agreement()"
    raise InputError(
        f"The metric {metric.name!r} is for {metric.statistic.kind}. {step}, or pass one of {listing(known, most=60)}."
    )
