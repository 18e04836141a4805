"""One picture of every figure against its target."""

from matplotlib.figure import Figure

MET, MISSED = "#3d7a68", "#c2452d"
LONGEST = 200  # Percent. A longer bar would shrink all the others.


def draw(figures, path):
    picture = Figure(figsize=(10, 0.9 + 0.26 * len(figures)), layout="constrained")
    axes = picture.subplots()
    shares = [min(max(figure.share, 0) * 100, LONGEST) for figure in figures]
    bars = axes.barh(
        [figure.label for figure in figures],
        shares,
        color=[MET if share <= 100 else MISSED for share in shares],
    )
    axes.bar_label(bars, [f"{f.value:.3g}{f.unit}" for f in figures], padding=3, fontsize=8)
    axes.axvline(100, color="grey", linewidth=1, zorder=0)
    axes.set(xlim=(0, max(100, *shares) * 1.15), ylim=(len(figures) - 0.4, -0.6))
    axes.set_xlabel("Percent of what its target allows, up to 200; shorter is better")
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(path, dpi=110)
