"""Run the steps in order, and turn what they raise into findings."""

from lrm_verify.pipeline.state import Audit, Pins
from lrm_verify.pipeline.steps import audit, check, policy_for, verify

__all__ = ["Audit", "Pins", "audit", "check", "policy_for", "verify"]
