"""The pages that people use in a browser. See docs/browser.md."""
