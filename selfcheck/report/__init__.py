"""Reading runs: figures, comparisons, gates, calibration and pages."""
