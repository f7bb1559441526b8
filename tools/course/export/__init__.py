"""The code behind ./course export. docs/instructors.md says what it does."""
