"""Custody of personal data: erasures, the holds that forbid them, and a customer's right to a copy."""

from app.services.custody.sessions import erase, refuse_if_held, set_hold

__all__ = ["erase", "refuse_if_held", "set_hold"]
