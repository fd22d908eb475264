"""Sends a question to the repair that it asks, and a near miss to the base."""

from errata_gateway.routing.checker import Checker
from errata_gateway.routing.router import Policy, Router

__all__ = ["Checker", "Policy", "Router"]
