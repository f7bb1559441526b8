"""The code behind ./course gradescope. docs/instructors.md says what it does."""
