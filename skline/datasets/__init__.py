"""Random graphs and formulas with a planted answer."""
