"""The datasets behind traces: their dialogues, each question's evidence, and doubts about it."""
