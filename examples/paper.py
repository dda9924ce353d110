"""From the raw marks of a simulated study to a paper's table and figure."""

import dfdiag

marks, truth = dfdiag.simulate.marks(n_readers=8, afroc={"Unaided": 0.72, "With AI": 0.80})
findings = marks.diag.match(truth)

test = findings.diag.mrmc(metric=["wafroc", "lesion_sensitivity"], threshold=1, reference="Unaided")
test.diag.table(percent=True).to_pandas().to_html("table.html", index=False)

curves = findings.diag.afroc(weighted=True)
curves.diag.average().diag.plot(individual=curves, estimates=test, style="print").save("figure.pdf")
