"""Local mode: the lifecycle, the engines and the gateway on one machine, with no cluster."""
