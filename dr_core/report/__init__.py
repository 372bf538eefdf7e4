"""Results as sentences, figures and files."""
