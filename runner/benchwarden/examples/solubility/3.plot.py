"""Draw the predictions against experiment, and their errors."""

from matplotlib.figure import Figure

import benchwarden

run = benchwarden.current_run()
rows = run.rows("logS")
# The samples differ little, so one of them shows it all.
rows = [row for row in rows if row["sample"] == rows[0]["sample"]]
measured = [row["measured"] for row in rows]
predicted = [row["predicted"] for row in rows]
errors = [row["predicted"] - row["measured"] for row in rows]

figure = Figure(figsize=(8, 3.6), layout="constrained")
scatter, histogram = figure.subplots(1, 2)
scatter.scatter(measured, predicted, s=8, alpha=0.4, linewidths=0)
for offset, style in ((0, "-"), (-1, ":"), (1, ":")):
    scatter.axline((0, offset), slope=1, color="grey", linestyle=style, linewidth=1)
scatter.set(xlabel="measured log S", ylabel="predicted log S")
histogram.hist(errors, bins=40)
for offset in (-1, 1):
    histogram.axvline(offset, color="grey", linestyle=":", linewidth=1)
histogram.set(xlabel="predicted less measured log S", ylabel="molecules")

file = run.work / "predictions.png"
figure.savefig(file, dpi=150)
run.figure(file, caption="One cross-validation. Dotted lines are one log unit from experiment.")
