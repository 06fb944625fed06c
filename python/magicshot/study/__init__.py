"""Whole studies: many tasks, resumed from a file, spread over machines, and plotted."""

from magicshot.study.coordinator import collect
from magicshot.study.plots import plot
from magicshot.study.results import read_stats
from magicshot.study.stats import TaskStats
from magicshot.study.task import Task, sweep

__all__ = ["Task", "TaskStats", "collect", "plot", "read_stats", "sweep"]
