"""The degree-corrected block model with a covariate distribution for each pair."""
