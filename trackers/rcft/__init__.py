"""RCFT (Wang, Yang, Yin and Wang, DOI 10.1007/s40747-023-01223-z) and its baseline, DiMP50."""
