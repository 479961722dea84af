"""`bm.plots`: each function returns a Matplotlib figure, which can also `.save(run)`."""

from brittlemap.report.figures import plot_categories as categories
from brittlemap.report.figures import plot_cluster_sizes as cluster_sizes
from brittlemap.report.figures import plot_first_errors as first_errors
from brittlemap.report.figures import plot_forest as forest
from brittlemap.report.figures import plot_map as cluster_map

__all__ = ["categories", "cluster_map", "cluster_sizes", "first_errors", "forest"]
