"""The static site: leaderboards, figures and tables from stored scores."""

from harness.report.building import build

__all__ = ["build"]
