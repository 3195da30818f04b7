"""Run, score and compare single-object visual trackers."""
