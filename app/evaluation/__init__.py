"""Evals and reruns: conversations played through a backend, with nothing stored."""
