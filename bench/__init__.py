"""Races thetahat against other CPU libraries. See docs/benchmarks.md for the rules."""
