"""Running steps and loading engines, and deciding whose work goes first."""
