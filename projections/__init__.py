"""All that it takes to read a log. Pure, and independent of the service, so a log can be checked offline."""
