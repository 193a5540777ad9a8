"""The rules of an accident report. Pure: no clock, model or database."""
