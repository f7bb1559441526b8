"""The code behind ./course grade. docs/grading.md says what it does."""
