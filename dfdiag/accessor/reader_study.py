"""Verbs on a multi-reader multi-case study. They need whole cases, so they collect a lazy frame's columns in use."""

from __future__ import annotations

from typing import Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import (
    ByMetric,
    Covariance,
    Effect,
    OfMetrics,
    ScoreColumns,
    Truths,
)
from dfdiag.errors import check_choice
from dfdiag.inference.core.verdicts import Question
from dfdiag.inference.mrmc.analysis import Analysis
from dfdiag.inference.mrmc.modalities import mrmc
from dfdiag.inference.mrmc.obuchowski_rockette import RandomEffects
from dfdiag.inference.mrmc.standalone import standalone
from dfdiag.inference.mrmc.variance_components import variance_components

Limits = Literal["auto", "score", "guarded_t", "t", "logit"]


class ReaderStudyVerbs(Verbs[Frame]):
    def mrmc(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        reference: object = None,
        margin: ByMetric | None = None,
        scale: Literal["difference", "ratio"] = "difference",
        goal: ByMetric | None = None,
        joint: bool = False,
        readers: Effect = "random",
        cases: Effect = "random",
        covariance: Covariance = "jackknife",
        method: Literal["or", "dbm", "ustat", "imrmc"] = "or",
        pooled: bool = False,
        limits: Limits = "auto",
        **shared: Unpack[OfMetrics],
    ) -> Frame:
        """Test modalities in a reader study, allowing for the variation of both readers and cases.

        The design is recognised from the data: crossed, partly crossed, split-plot or nested. A lazy or Dask frame's
        columns in use are collected.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        reference : optional
            The modality to subtract from each of the others. Without it, every pair is tested.
        margin : float, or dict by metric, optional
            Also test that each modality is worse than `reference` by less than this.
        scale : {"difference", "ratio"}
            `"ratio"` divides the readers' mean sensitivities, specificities or like rates. `margin` is then the ratio
            to beat, such as 0.9, and `se` is that of the logarithm. `limits="t"` tests on the logarithm's scale.
        goal : float, or dict by metric, optional
            Test that each modality's mean is better than this. It adds the columns `goal, p_goal, meets_goal`.
        joint : bool
            Make one claim of the metrics' goals, and one of their margins: `p_joint, meets_all`, as in `compare`.
        readers : {"random", "fixed"}
            Whether the conclusion is to hold for other readers. Two or three say little about others, so their limits
            are wide: `"fixed"` concludes about them alone.
        cases : {"random", "fixed"}
            Whether the conclusion is to hold for other cases.
        covariance : {"jackknife", "delong", "bootstrap", "unbiased"}
            How the covariance over cases is estimated. DeLong's is for areas, and Gallas's unbiased one for areas,
            proportions and means.
        method : {"or", "dbm", "ustat", "imrmc"}
            Obuchowski-Rockette with Hillis's degrees of freedom; Dorfman-Berbaum-Metz on pseudovalues; or Gallas's
            U-statistics, for areas, proportions and means in any design, with no global row. `"imrmc"` gives that
            program's own figures: `limits="t"`, at `df` rounded down or, from 50, on the normal distribution. They
            reject too often where a reader lacks a modality.
        pooled : bool
            Whether every difference has the error term of all the modalities, or that of its own two. Pooling assumes
            that all pairs are alike, and U-statistics do not offer it.
        limits : {"auto", "score", "guarded_t", "t", "logit"}
            `"auto"` takes `"score"`, which holds its level near 0 and 1, for areas, rates and other metrics with a
            ceiling. The rest take `"guarded_t"`: Student's limits within the metric's range. Both allow for few
            readers. `"t"` gives the classical symmetric limits and tests, and `"logit"` logit limits with MOVER for a
            difference.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            A test table, as `compare` gives, and the `limits` that it has.

        References
        ----------
        - Obuchowski and Rockette 1995. Communications in Statistics: Simulation and Computation 24:285.
        - Hillis 2007. Statistics in Medicine 26:596.
        - Hillis 2014. Statistics in Medicine 33:330.
        - Gallas et al. 2009. Communications in Statistics: Theory and Methods 38:2586.
        - Dorfman, Berbaum and Metz 1992. Investigative Radiology 27:723.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.mrmc(reference="A").select("kind", "modality", "n_readers").rows()
        [('modality', 'A', 5), ('modality', 'B', 5), ('difference', 'B', 5), ('global', None, 5)]
        """
        ask = self._ask(truth, score, shared)
        design, measures = ask.design(compares=reference is not None, has_panel=readers != "fixed")
        analysis = Analysis(RandomEffects.choose(readers, cases, method), covariance, limits, ask.settings)
        question = Question.ask(design, reference, margin, goal=goal, scale=scale, joint=joint)
        return ask.answer(mrmc(design, measures, question, analysis, pooled))

    def standalone(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        algorithm: object,
        matched: bool = False,
        margin: ByMetric | None = None,
        goal: ByMetric | None = None,
        joint: bool = False,
        readers: Effect = "random",
        cases: Effect = "random",
        covariance: Covariance | Literal["auto"] = "auto",
        method: Literal["or"] = "or",
        limits: Limits = "auto",
        **shared: Unpack[OfMetrics],
    ) -> Frame:
        """Test an algorithm against the mean of a panel of readers.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        algorithm
            Its value in the reader column.
        matched : bool
            Read the algorithm's ROC curve at each reader's own operating point: its `sensitivity` at that reader's
            specificity, or the reverse, on that reader's cases. Only the readers then need a `threshold`. Readers who
            say only yes or no have no curve, and must be compared in this way.
        margin : float, or dict by metric, optional
            Also test that the algorithm is worse than the readers by less than this.
        goal : float, or dict by metric, optional
            Test that the algorithm, and the readers' mean, are each better than this, as in `mrmc`.
        joint : bool
            Make one claim of the metrics' goals, and one of their margins: `p_joint, meets_all`, as in `compare`.
        method : {"or"}
            Obuchowski-Rockette, on the algorithm's difference from each reader.
        readers : {"random", "fixed"}
            Whether the conclusion is to hold for other readers.
        cases : {"random", "fixed"}
            Whether the conclusion is to hold for other cases.
        covariance : {"auto", "jackknife", "delong", "bootstrap", "unbiased"}
            How the covariance over cases is estimated: by default the jackknife or, if `matched`, the bootstrap.
            DeLong's is for areas, and Gallas's unbiased one for areas, proportions and means.
        limits : {"auto", "score", "guarded_t", "t", "logit"}
            As in `mrmc`, but with `"score"` the difference is MOVER on the two sides' limits. If `matched`, it is
            tested as in `mrmc`. Its variance is then at least that for fixed readers, and allows for the steps of the
            algorithm's curve, except under `"t"` and `"logit"`.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            A test table: the algorithm, the `readers`, and the first less the second.

        References
        ----------
        - Obuchowski and Rockette 1995. Communications in Statistics: Simulation and Computation 24:285.
        - Hillis 2007. Statistics in Medicine 26:596.

        Examples
        --------
        >>> ratings = dfdiag.simulate.ratings().filter(modality="A")
        >>> ratings.diag.standalone(algorithm=1).select("kind", "modality", "versus").row(-1)
        ('difference', '1', 'readers')
        """
        ask = self._ask(truth, score, shared)
        check_choice("method", method, ["or"])
        if covariance == "auto":
            covariance = "bootstrap" if matched else "jackknife"
        analysis = Analysis(RandomEffects.choose(readers, cases), covariance, limits, ask.settings)
        question = Question(None, margin, goal, joint=joint)
        return ask.answer(standalone(*ask.design(), algorithm, question, analysis, matched))

    def variance_components(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        covariance: Covariance = "jackknife",
        **shared: Unpack[OfMetrics],
    ) -> Frame:
        """Estimate the Obuchowski-Rockette variance components. A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        covariance : {"jackknife", "delong", "bootstrap", "unbiased"}
            How the covariance over cases is estimated. DeLong's is for areas, and Gallas's unbiased one for areas,
            proportions and means.
        **shared
            Choose the `metric` and its options (`threshold`, `prevalence`, `fpr`, ...), say which rows and columns to
            read (`by`, `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and
            `seed`. `help(dfdiag.diag)` explains them all.

        Returns
        -------
        DataFrame
            The keys, then `metric, var, cov1, cov2, cov3, var_reader, var_reader_modality`. A component may be
            negative, and is null if the design cannot show it.

        References
        ----------
        - Obuchowski and Rockette 1995. Communications in Statistics: Simulation and Computation 24:285.
        - Hillis 2014. Statistics in Medicine 33:330.

        Examples
        --------
        >>> dfdiag.simulate.ratings().diag.variance_components().shape
        (1, 7)
        """
        ask = self._ask(truth, score, shared)
        return ask.answer(variance_components(*ask.design(one_will_do=True), covariance, ask.settings))
